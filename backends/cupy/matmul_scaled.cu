// Tensor-core products of fp8 or bf16 operands that have f32 scales. matmul_tiles.cuh has the
// pipeline. Scales that are the same all along K multiply the finished sums. Those that change
// every 128 terms multiply each step's sums, which fp8 adds into f32 in any case.

#include "matmul_loader.cuh"
#include "matmul_scales.cuh"

using namespace kg;

// A tiling whose accumulator scales what is added to it.
template <class Shape>
struct ScaledSteps : Shape {};

template <class Shape>
struct kg::Accumulator<ScaledSteps<Shape>> : Accumulator<Shape> {
  using Base = Accumulator<Shape>;

  KG_INLINE void start(const Scaling& scaling, i64 row, i64 column, int step) {
    const int lane = threadIdx.x % kWarpSize;
    scaling_ = &scaling;
    row_ = row + Base::warp_row() + lane / 4;
    column_ = column + Base::warp_column() + lane % 4 * 2;
    step_ = step;
    fetch();
  }

  KG_INLINE void add(const Accumulator& part) {
    const bool is_one_scale = scaling_->right.shift > 0;
#pragma unroll
    for (int j = 0; j < 2 * Base::kAcross; ++j) {
      const float across =
          is_one_scale ? first_across_ : scaling_->right.at(column_ + j / 2 * 8 + j % 2, step_);
#pragma unroll
      for (int i = 0; i < 2 * Base::kDown; ++i) {
        const int slot = i % 2 * 2 + j % 2;
        this->values[i / 2][j / 2][slot] += part.values[i / 2][j / 2][slot] * (down_[i] * across);
      }
    }
    ++step_;
    fetch();
  }

 private:
  // A step ahead, so that the loads pass while the tensor cores work.
  KG_INLINE void fetch() {
#pragma unroll
    for (int i = 0; i < 2 * Base::kDown; ++i) down_[i] = scaling_->left.at(row_ + 8 * i, step_);
    first_across_ = scaling_->right.at(column_, step_);
  }

  const Scaling* scaling_;
  i64 row_, column_;
  int step_;
  float down_[2 * Base::kDown], first_across_;
};

template <class A, class B, class Shape, bool ScalesSteps>
__global__ void __launch_bounds__(Shape::kThreads)
    matmul_scaled(const __grid_constant__ Operands<A> operands,
                  const __grid_constant__ AnyTensor out, const __grid_constant__ Scaling scaling) {
  const Block<A, Shape::kRows, Shape::kColumns> block(operands, out);
  const i64 top = out.shape[2] - block.left.rows, start = out.shape[3] - block.right.rows;
  DenseLoader<A, Shape::kRows, Shape::kThreads> left(block.left);
  DenseLoader<B, Shape::kColumns, Shape::kThreads> right(bit_cast<Matrix<B>>(block.right));
  Accumulator<Choose<ScalesSteps, ScaledSteps<Shape>, Shape>> sums;
  if constexpr (ScalesSteps) {
    sums.start(scaling, top, start, blockIdx.y * operands.split_depth / kTileDepth<A>);
  }
  multiply_tiles(sums, left, right, ceil_div(block.left.depth, kTileDepth<A>));

  // A thread gets the same four columns in every row.
  static_assert(4 * Shape::kThreads % Shape::kColumns == 0, "see for_each_four");
  float across[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int column = 4 * threadIdx.x % Shape::kColumns + i;
    across[i] = scaling.factor * (ScalesSteps ? 1 : scaling.right.at(start + column, 0));
  }
  sums.for_each_four([&](int row, int column, float(&four)[4]) {
    const float down = ScalesSteps ? 1 : scaling.left.at(top + row, 0);
#pragma unroll
    for (int i = 0; i < 4; ++i) four[i] *= down * across[i];
    block.store(row, column, four);
  });
}

// Rounds contiguous f32 sums into an fp8 matrix, saturating.
template <class T>
__global__ void narrow_sums(const float* sums, const __grid_constant__ Tensor<T> out) {
  constexpr int kWidth = 4;
  i64 row = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 column = take_digit(row, ceil_div(out.columns(), kWidth)) * kWidth;
  if (row >= out.rows()) return;
  float values[kWidth];
  load_floats(sums + row * out.columns() + column, 1, out.columns() - column, values);
  store_floats(&out(0, 0, row, column), out.stride[3], out.columns() - column, values);
}
