// f16 and bf16 matrix products on tensor cores, one tile of the result for each block.
// matmul_tiles.cuh has the pipeline. An operand that is dense along its rows and not along K is
// copied as it lies, and transposed on its way from shared memory.

#include "matmul_loader.cuh"

using namespace kg;

template <class T, class Shape, bool LeftTransposed, bool RightTransposed>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kWarpgroups ? 1 : 2)
    matmul_mma(const __grid_constant__ Operands<T> operands,
               const __grid_constant__ AnyTensor out) {
  const Block<T, Shape::kRows, Shape::kColumns> block(operands, out);
  DenseLoader<T, Shape::kRows, Shape::kThreads, LeftTransposed> left(block.left);
  DenseLoader<T, Shape::kColumns, Shape::kThreads, RightTransposed> right(block.right);
  Accumulator<Shape> sums;
  multiply_tiles(sums, left, right, ceil_div(block.left.depth, kTileDepth<T>));
  sums.for_each_four(
      [&](int row, int column, const float(&four)[4]) { block.store(row, column, four); });
}
