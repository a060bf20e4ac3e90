// Copies activations into what matmul_stream.cuh reads: contiguous rows of f16 or bf16, which may
// be longer than the source's and then end in zeros.

#include <kernelgauge/kernel.cuh>

using namespace kg;

template <class T>
__global__ void pack_vectors(const __grid_constant__ AnyTensor x,
                             const __grid_constant__ Tensor<T> out) {
  constexpr int kWidth = kVectorWidth<T>;
  const i64 chunk = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (chunk * kWidth >= out.size()) return;
  i64 row = chunk;
  const i64 column = take_digit(row, out.columns() / kWidth) * kWidth;
  const i64 first = x.offset(x.locate(row)) + column * x.stride[3];
  float values[kWidth];
  x.visit(
      [&](auto* typed) { load_floats(typed + first, x.stride[3], x.columns() - column, values); });
  store_vector(out.data + chunk * kWidth, pack<T>(values));
}
