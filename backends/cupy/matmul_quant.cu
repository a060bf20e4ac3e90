// Quantized weights times a few vectors. matmul_stream.cuh has the loop.

#include "matmul_stream.cuh"

using namespace kg;

// `vectors` has a row for each column of `out`. Entry h on axis 1 uses the weights' h / repeat.
template <class S>
__global__ void __launch_bounds__(kMostTurnWarps* kWarpSize, 1)
    matvec_quant(const __grid_constant__ Staging staging,
                 const __grid_constant__ Tensor<const u8> weights,
                 const __grid_constant__ Tensor<const typename S::Activation> vectors, u32 repeat,
                 const __grid_constant__ AnyTensor out) {
  i64 batch = blockIdx.x;
  const i64 column = take_digit(batch, ceil_div(out.shape[3], S::kColumns)) * S::kColumns;
  const i64 top = take_digit(batch, staging.tiles(out.shape[2])) * staging.rows;
  const u32 entry = take_digit(batch, out.shape[1]);
  const Matrix<u8> matrix = {weights.row({batch, repeat == 1 ? entry : entry / repeat, 0}),
                             out.shape[2], weights.stride[2], 1, int(weights.columns())};
  S::multiply(
      staging, matrix, top, vectors.columns(), lesser(out.shape[3] - column, S::kColumns),
      [&](int j) {
        return vectors.row({batch, entry, column + j});
      },
      [&](i64 row, int j, float sum) {
        out.store(out.offset(batch, entry, row, column + j), sum);
      });
}
