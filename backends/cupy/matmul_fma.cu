// Matrix products in f32 arithmetic, for f32 operands and for bf16 before sm_80.
//
// 16x16 threads each keep Groups x Groups squares of 4x4 results, so a block's tile is 64 or 128
// wide. The next slice of K is fetched into registers while this one is multiplied.

#include "matmul_problem.cuh"

using namespace kg;

constexpr int kThreads = 256, kSliceDepth = 16, kGroupRows = 64;

// One operand's slice, on its way from memory to shared memory, where it lies K by rows.
template <class T, int Groups>
struct Slice {
  // The padding spreads a transposing store over the banks.
  using Shared = float[kSliceDepth][Groups * kGroupRows + 4];

  const Matrix<T>& matrix;
  // Each thread takes four elements of each group, along whichever axis is denser.
  bool along_k =
      matrix.k_stride == 1 || (matrix.row_stride != 1 && matrix.k_stride < matrix.row_stride);
  int row = along_k ? threadIdx.x / 4 : threadIdx.x % 16 * 4;
  int k = along_k ? threadIdx.x % 4 * 4 : threadIdx.x / 16;
  Vector<T, 4> fetched[Groups];

  KG_INLINE void fetch(int first_k) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      const int at = group * kGroupRows + row;
      fetched[group] = along_k ? matrix.template along_k<4>(at, first_k + k)
                               : matrix.template along_rows<4>(at, first_k + k);
    }
  }

  KG_INLINE void stash(Shared& shared) const {
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      float values[4];
      unpack(fetched[group], values);
      const int at = group * kGroupRows + row;
      if (along_k) {
#pragma unroll
        for (int i = 0; i < 4; ++i) shared[k + i][at] = values[i];
      } else {
        store_vector(&shared[k][at], pack<float>(values));
      }
    }
  }
};

template <class T, int Groups>
__global__ void __launch_bounds__(kThreads, 2)
    matmul_fma(const __grid_constant__ Operands<T> operands,
               const __grid_constant__ AnyTensor out) {
  __shared__ __align__(16) typename Slice<T, Groups>::Shared lefts[2], rights[2];
  const Block<T, Groups * kGroupRows, Groups * kGroupRows> block(operands, out);
  Slice<T, Groups> left = {block.left}, right = {block.right};
  const int row = threadIdx.x / 16 * 4, column = threadIdx.x % 16 * 4;
  float sums[Groups * 4][Groups][4] = {};

  left.fetch(0);
  right.fetch(0);
  for (int first_k = 0, turn = 0; first_k < block.left.depth; first_k += kSliceDepth, turn ^= 1) {
    left.stash(lefts[turn]);
    right.stash(rights[turn]);
    __syncthreads();
    left.fetch(first_k + kSliceDepth);
    right.fetch(first_k + kSliceDepth);
#pragma unroll 8
    for (int k = 0; k < kSliceDepth; ++k) {
      float a[Groups][4], b[Groups][4];
#pragma unroll
      for (int group = 0; group < Groups; ++group) {
        unpack(load_vector<4>(&lefts[turn][k][group * kGroupRows + row]), a[group]);
        unpack(load_vector<4>(&rights[turn][k][group * kGroupRows + column]), b[group]);
      }
#pragma unroll
      for (int i = 0; i < Groups * 4; ++i) {
#pragma unroll
        for (int j = 0; j < Groups * 4; ++j)
          sums[i][j / 4][j % 4] += a[i / 4][i % 4] * b[j / 4][j % 4];
      }
    }
  }

#pragma unroll
  for (int i = 0; i < Groups * 4; ++i) {
#pragma unroll
    for (int group = 0; group < Groups; ++group) {
      block.store(i / 4 * kGroupRows + row + i % 4, group * kGroupRows + column, sums[i][group]);
    }
  }
}
