// Quantized weights times a few vectors. matmul_stream.cuh has the loop.

#include "matmul_stream.cuh"

using namespace kg;

// `vectors` has a row for each column of `out`. Entry h on axis 1 uses the weights' h / repeat.
template <class S>
__global__ void __launch_bounds__(kMostTurnWarps* kWarpSize, S::kBlocksOnSm)
    matvec_quant(const __grid_constant__ Tensor<const u8> weights,
                 const __grid_constant__ Tensor<const typename S::Activation> vectors, u32 repeat,
                 const __grid_constant__ AnyTensor out) {
  i64 batch = blockIdx.x;
  const i64 column = take_digit(batch, ceil_div(out.shape[3], S::kColumns)) * S::kColumns;
  const i64 row = take_digit(batch, ceil_div(out.shape[2], kStreamRows)) * kStreamRows;
  const u32 entry = take_digit(batch, out.shape[1]);
  const i64 rows = out.shape[2] - row, columns = out.shape[3] - column;
  S::multiply(
      {weights.row({batch, entry / repeat, row}), rows, weights.stride[2], 1,
       int(weights.columns())},
      vectors.columns(),
      [&](int j) {
        return vectors.row({batch, entry, column + lesser(j, columns - 1)});
      },
      [&](int i, int j, float sum) {
        if (i < rows && j < columns) out.store(out.offset(batch, entry, row + i, column + j), sum);
      });
}
