// Padding by reflection, and its gradient. Both gather, so neither needs atomics.
//
// A padded row is rarely aligned where the plain one is, so a warp moves adjacent single elements.
// It takes 32 * kEach of one row, and has all its loads in flight before the first store.

#include <kernelgauge/kernel.cuh>

using namespace kg;

constexpr int kEach = 8;

// The columns of the output that are plain copies, from `shift` columns further on in the source.
struct Middle {
  int begin, end, shift;
};

// Sets each element of out to `element(row of source, column)`. Most warps lie within `middle`,
// where they are spared that and all other work on single indices.
template <class T, class Element>
KG_INLINE void gather(const Tensor<const T>& source, const Tensor<T>& out, Middle middle,
                      Element element) {
  i64 row = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / kWarpSize;
  const int columns = out.columns(), span = kWarpSize * kEach;
  const int start = take_digit(row, ceil_div(columns, span)) * span;
  if (row >= out.rows()) return;
  const RowIndex at = out.locate(row);
  const int first = start + threadIdx.x % kWarpSize;
  const T* from = source.row(at);
  T* to = out.row(at) + first * out.stride[3];

  T values[kEach];
  const bool dense = source.stride[3] == 1 && out.stride[3] == 1;
  if (dense && start >= middle.begin && start + span <= middle.end) {
    from += first + middle.shift;
#pragma unroll
    for (int i = 0; i < kEach; ++i) values[i] = from[i * kWarpSize];
#pragma unroll
    for (int i = 0; i < kEach; ++i) to[i * kWarpSize] = values[i];
    return;
  }

#pragma unroll
  for (int i = 0; i < kEach; ++i) {
    values[i] = element(from, min(first + i * kWarpSize, columns - 1));
  }
#pragma unroll
  for (int i = 0; i < kEach; ++i, to += kWarpSize * out.stride[3]) {
    if (first + i * kWarpSize < columns) *to = values[i];
  }
}

template <class T>
__global__ void pad_reflect_1d(Tensor<const T> x, Tensor<T> out, int left) {
  const int last = x.columns() - 1;
  gather(x, out, {left, left + last + 1, -left}, [&](const T* row, int column) {
    return row[(last - abs(last - abs(column - left))) * x.stride[3]];
  });
}

template <class T>
__global__ void pad_reflect_1d_backward(Tensor<const T> dy, Tensor<T> out, int left) {
  const int last = out.columns() - 1, right = dy.columns() - out.columns() - left;
  gather(dy, out, {left + 1, last - right, left}, [&](const T* row, int column) {
    const auto at = [&](int padded) { return to_float(row[padded * dy.stride[3]]); };
    const int to_end = last - column;
    const float middle = at(left + column);
    const float before = column > 0 && column <= left ? at(left - column) : 0.0f;
    const float after = to_end > 0 && to_end <= right ? at(left + last + to_end) : 0.0f;
    return from_float<T>(middle + before + after);
  });
}
