// The L2 norm of a list of tensors, and clipping them by it.
//
// One launch serves a whole list: each block takes a chunk of one tensor, which it finds by
// bisection. The chunks' sums of squares are added by a second kernel, in a fixed order, and no
// accumulator takes many terms.

#include "row_team.cuh"

using namespace kg;

constexpr int kThreads = 256, kBatch = 4, kCapacity = 128;

template <class T>
using Gradients = TensorList<T, kCapacity>;

// The number of each tensor's first chunk, and a larger one for each unused entry.
struct Starts {
  int of[kCapacity];
};

// Calls `action(pointer, vector)` for this thread's part of a chunk: whole vectors where the chunk
// is full, dense and aligned, and else vectors of one element.
template <class T, class Action>
KG_INLINE void each_in_chunk(const Gradients<T>& list, const Starts& starts, int chunk,
                             Action action) {
  constexpr int kWidth = kVectorWidth<T>, kChunk = kThreads * kBatch * kWidth;
  int index = 0;
  for (int half = kCapacity / 2; half > 0; half /= 2) {
    if (starts.of[index + half] <= chunk) index += half;
  }
  const Tensor<T>& grad = list.items[index];
  const i64 first = i64(chunk - starts.of[index]) * kChunk,
            end = lesser(first + kChunk, grad.size());

  if (grad.rows() == 1 && grad.stride[3] == 1 && is_aligned(grad.data) && end - first == kChunk) {
    T* start = grad.data + first + threadIdx.x * kWidth;
    Vector<T> loaded[kBatch];
    unrolled<kBatch>(
        [&](int v) { loaded[v] = load_vector<kWidth>(start + v * kThreads * kWidth); });
    unrolled<kBatch>([&](int v) { action(start + v * kThreads * kWidth, loaded[v]); });
    return;
  }
#pragma unroll 4
  for (i64 element = first + threadIdx.x; element < end; element += kThreads) {
    i64 row = element;
    const i64 column = grad.rows() == 1 ? element : take_digit(row, grad.columns());
    T* pointer = grad.row(grad.locate(grad.rows() == 1 ? 0 : row)) + column * grad.stride[3];
    action(pointer, load_vector<1>(pointer));
  }
}

template <int N>
KG_INLINE float sum_of_squares(const Floats<N>& values) {
  float sum = 0;
  unrolled<N>([&](int i) { sum += values[i] * values[i]; });
  return sum;
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    square_chunks(const __grid_constant__ Gradients<T> list, const __grid_constant__ Starts starts,
                  float* sums) {
  float sum = 0;
  each_in_chunk(list, starts, blockIdx.x,
                [&](T*, const auto& vector) { sum += sum_of_squares(widened(vector)); });
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

// By one block.
__global__ void root_of_sum(const float* sums, i64 count, float* norm) {
  float sum = 0;
#pragma unroll 8
  for (i64 i = threadIdx.x; i < count; i += blockDim.x) sum += sums[i];
  sum = block_reduce(sum, Sum());
  if (threadIdx.x == 0) *norm = sqrtf(sum);
}

template <class T, int N>
KG_INLINE void store_scaled(T* pointer, Floats<N> values, float factor) {
  unrolled<N>([&](int i) { values[i] *= factor; });
  store_vector(pointer, pack<T>(values.values));
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    clip_chunks(const __grid_constant__ Gradients<T> list, const __grid_constant__ Starts starts,
                const float* norm, float max_norm) {
  const float factor = max_norm / (*norm + 1e-6f);
  if (factor >= 1) return;
  // From the end, where the norm left its data in L2.
  each_in_chunk(list, starts, gridDim.x - 1 - blockIdx.x, [&](T* pointer, const auto& vector) {
    store_scaled(pointer, widened(vector), factor);
  });
}
