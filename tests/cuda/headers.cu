// Small kernels that exercise the shared headers, for test_headers.py.

#include "../../backends/cupy/matmul_loader.cuh"

using namespace kg;

// Through vectors, whose edges are ragged if the size is no multiple of 4.
template <class From, class To>
__global__ void convert(Tensor<const From> x, Tensor<To> out) {
  for (i64 i = 4 * threadIdx.x; i < x.columns(); i += 4 * blockDim.x) {
    float values[4];
    load_floats(&x(0, 0, 0, i), x.stride[3], x.columns() - i, values);
    store_floats(&out(0, 0, 0, i), out.stride[3], x.columns() - i, values);
  }
}

__global__ void reduce(const float* x, float* out) {
  const float mine = x[threadIdx.x];
  out[3 * threadIdx.x] = block_reduce(mine, Sum());
  out[3 * threadIdx.x + 1] = block_reduce(mine, Max());
  out[3 * threadIdx.x + 2] = warp_reduce(mine, Sum(), 8);
}

// One tile of a @ b.T.
template <class A, class B, class Shape>
__global__ void tile_product(Tensor<const A> a, Tensor<const B> b, Tensor<float> out) {
  const int depth = a.columns();
  DenseLoader<A, Shape::kRows, Shape::kThreads> left({a.data, a.shape[2], a.stride[2], 1, depth});
  DenseLoader<B, Shape::kColumns, Shape::kThreads> right(
      {b.data, b.shape[2], b.stride[2], 1, depth});
  Accumulator<Shape> sums;
  multiply_tiles(sums, left, right, ceil_div(depth, kTileDepth<A>));
  sums.for_each_four([&](int row, int column, const float(&four)[4]) {
    store_floats(&out(0, 0, row, column), 1, 4, four);
  });
}
