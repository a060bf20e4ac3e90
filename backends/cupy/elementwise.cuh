// Applies a function to the elements of tensors that have one shape and any strides.
//
// A piece is 16 bytes of the widest dtype, along the last axis. A block takes kPieces pieces a
// thread. Where all the tensors are one aligned run, a thread has its loads in flight together
// and does no index arithmetic. Otherwise it finds each piece's row, and moves whole vectors
// wherever a tensor allows. The output may be one of the inputs.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

// elementwise.py has the same numbers.
constexpr int kThreads = 128;
constexpr int kPieces = 2;

template <class First, class... Rest>
constexpr int kPieceWidth = lesser(kVectorWidth<First>, kPieceWidth<Rest...>);
template <class Only>
constexpr int kPieceWidth<Only> = kVectorWidth<Only>;

// `function` takes a Vector of each input and returns one of the output.
template <class Function, class Out, class... In>
KG_INLINE void map_vectors(Function function, bool one_run, const Tensor<Out>& out,
                           const Tensor<const In>&... inputs) {
  constexpr int N = kPieceWidth<Out, In...>;
  const i64 block = i64(blockIdx.x) * (kThreads * kPieces);

  if (one_run && (block + kThreads * kPieces) * N <= out.columns()) {
    const i64 first = (block + threadIdx.x) * N;
    Vector<Out, N> results[kPieces];
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      results[i] = function(load_vector<N>(inputs.data + first + i * kThreads * N)...);
    }
#pragma unroll
    for (int i = 0; i < kPieces; ++i) store_vector(out.data + first + i * kThreads * N, results[i]);
    return;
  }

#pragma unroll 1
  for (int i = 0; i < kPieces; ++i) {
    i64 row = block + i * kThreads + threadIdx.x;
    const i64 column = take_digit(row, ceil_div(out.columns(), N)) * N;
    if (row >= out.rows()) return;
    const RowIndex at = out.locate(row);
    const i64 count = out.columns() - column;
    const Vector<Out, N> result = function(
        load_strided<N>(inputs.row(at) + column * inputs.stride[3], inputs.stride[3], count)...);
    store_strided(out.row(at) + column * out.stride[3], out.stride[3], count, result);
  }
}

template <int N>
struct Floats {
  float values[N];

  template <class T>
  KG_INLINE explicit Floats(const Vector<T, N>& vector) {
    unpack(vector, values);
  }
};

template <class Out, class Function, int N, class... Rest>
KG_INLINE Vector<Out, N> each_float(Function function, Floats<N> first, Rest... rest) {
#pragma unroll
  for (int i = 0; i < N; ++i) first.values[i] = function(first.values[i], rest.values[i]...);
  return pack<Out>(first.values);
}

// `function` takes a float of each input and returns a float.
template <class Function, class Out, class... In>
KG_INLINE void map_floats(Function function, bool one_run, const Tensor<Out>& out,
                          const Tensor<const In>&... inputs) {
  using Wide = Floats<kPieceWidth<Out, In...>>;
  map_vectors([&](auto... vectors) { return each_float<Out>(function, Wide(vectors)...); }, one_run,
              out, inputs...);
}

}  // namespace kg
