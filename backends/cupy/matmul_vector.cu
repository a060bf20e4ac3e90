// Matrix times one to eight vectors. The time goes to reading the matrix, so each kernel reads it
// once, straight into registers, 16 bytes at a time and several loads ahead. A block takes a few
// rows; its warps take turns along K and add up their sums at the end, in a fixed order.

#include "matmul_problem.cuh"

using namespace kg;

constexpr int kMostWarps = 16, kMostColumns = 8;

// Each warp has left Rows by Columns sums in dynamic shared memory.
template <int Rows, int Columns>
KG_INLINE float* sums_of(int warp) {
  return dynamic_shared<float>() + warp * Rows * Columns;
}

template <class T, int Rows, int Columns>
KG_INLINE void store_total(const Block<T, Rows, Columns>& block) {
  __syncthreads();
  for (int i = threadIdx.x; i < Rows * Columns; i += blockDim.x) {
    float total[1] = {};
    for (int warp = 0; warp < blockDim.x / kWarpSize; ++warp)
      total[0] += sums_of<Rows, Columns>(warp)[i];
    block.store(i / Columns, i % Columns, total);
  }
}

// f16 or bf16 that is dense along K. With eight vectors, f32 arithmetic could not keep up with
// memory, so this uses tensor cores. They pair a's and b's elements by lane and register, and any
// order of K will do if both have it: each lane can load eight neighbours. DenseVectors promises
// that the vectors are dense and aligned.
template <class T, bool DenseVectors>
__global__ void __launch_bounds__(kMostWarps* kWarpSize, DenseVectors ? 2 : 1)
    matvec_mma(const __grid_constant__ Operands<T> operands,
               const __grid_constant__ AnyTensor out) {
  constexpr int kRows = 16, kLoads = 4, kLoadDepth = 32, kTurnDepth = kLoads * kLoadDepth;
  const Block<T, kRows, kMostColumns> block(operands, out);
  const Matrix<T>&left = block.left, &right = block.right;
  const int warp = threadIdx.x / kWarpSize, g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
  const int stride = blockDim.x / kWarpSize * kTurnDepth;
  float sums[4] = {};
  const auto multiply = [&](const Vector<T>& upper, const Vector<T>& lower, const Vector<T>& b) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const u32 a[4] = {upper.words[i], lower.words[i], upper.words[i + 1], lower.words[i + 1]};
      mma<T>(sums, a, b.words[i], b.words[i + 1]);
    }
  };

  int k = warp * kTurnDepth;
  // Past an edge these repeat the last row or vector, whose results are not stored.
  const T* upper_row = left.at(lesser(g, left.rows - 1), 8 * t);
  const T* lower_row = left.at(lesser(g + 8, left.rows - 1), 8 * t);
  const T* vector = right.at(lesser(g, right.rows - 1), 8 * t);
  const int whole_turns_end = left.has_aligned_rows() ? left.depth - kTurnDepth : -1;
  for (; k <= whole_turns_end; k += stride) {
    Vector<T> upper[kLoads], lower[kLoads], b[kLoads] = {};
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      upper[i] = bit_cast<Vector<T>>(load_streaming(upper_row + k + i * kLoadDepth));
      lower[i] = bit_cast<Vector<T>>(load_streaming(lower_row + k + i * kLoadDepth));
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if constexpr (DenseVectors) {
        b[i] = load_vector<8>(vector + k + i * kLoadDepth);
      } else {
#pragma unroll
        for (int j = 0; j < 8; ++j) b[i].set(j, vector[(k + i * kLoadDepth + j) * right.k_stride]);
      }
    }
    __syncwarp();  // keeps the compiler from delaying some loads until after the first product
#pragma unroll
    for (int i = 0; i < kLoads; ++i) multiply(upper[i], lower[i], b[i]);
  }
  for (; k < left.depth; k += stride) {
#pragma unroll 1
    for (int at = k; at < lesser(k + kTurnDepth, left.depth); at += kLoadDepth) {
      multiply(left.template along_k<8>(g, at + 8 * t), left.template along_k<8>(g + 8, at + 8 * t),
               right.template along_k<8>(g, at + 8 * t));
    }
  }

  float* mine = sums_of<kRows, kMostColumns>(warp) + g * kMostColumns + 2 * t;
#pragma unroll
  for (int i = 0; i < 4; ++i) mine[i / 2 * 8 * kMostColumns + i % 2] = sums[i];
  store_total(block);
}

// Any dtype that is dense along K. Lanes lie along K, and four rows share each load of a vector.
template <class T, int Columns>
__global__ void __launch_bounds__(kMostWarps* kWarpSize)
    matvec_along_k(const __grid_constant__ Operands<T> operands,
                   const __grid_constant__ AnyTensor out) {
  constexpr int kRows = 4, kWidth = 4;
  const Block<T, kRows, Columns> block(operands, out);
  float sums[kRows][Columns] = {};
  for (int k = threadIdx.x * kWidth; k < block.left.depth; k += blockDim.x * kWidth) {
    Vector<T, kWidth> a[kRows], b[Columns];
#pragma unroll
    for (int row = 0; row < kRows; ++row) a[row] = block.left.template along_k<kWidth>(row, k);
#pragma unroll
    for (int j = 0; j < Columns; ++j) b[j] = block.right.template along_k<kWidth>(j, k);
#pragma unroll
    for (int i = 0; i < kRows * Columns * kWidth; ++i) {
      const int row = i / kWidth / Columns, j = i / kWidth % Columns;
      sums[row][j] += to_float(a[row][i % kWidth]) * to_float(b[j][i % kWidth]);
    }
  }
#pragma unroll
  for (int i = 0; i < kRows * Columns; ++i) {
    const float sum = warp_reduce(sums[i / Columns][i % Columns], Sum());
    if (threadIdx.x % kWarpSize == 0) sums_of<kRows, Columns>(threadIdx.x / kWarpSize)[i] = sum;
  }
  store_total(block);
}

// Any dtype that is dense along its rows. Lanes lie along the rows, four to each.
template <class T, int Columns>
__global__ void __launch_bounds__(kMostWarps* kWarpSize)
    matvec_along_rows(const __grid_constant__ Operands<T> operands,
                      const __grid_constant__ AnyTensor out) {
  constexpr int kWidth = 4, kRows = kWarpSize * kWidth, kLoads = 4;
  const Block<T, kRows, Columns> block(operands, out);
  const int warp = threadIdx.x / kWarpSize, row = threadIdx.x % kWarpSize * kWidth;
  float sums[kWidth][Columns] = {};
  for (int k = warp * kLoads; k < block.left.depth; k += blockDim.x / kWarpSize * kLoads) {
    Vector<T, kWidth> a[kLoads];
    Vector<T, kLoads> b[Columns];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) a[i] = block.left.template along_rows<kWidth>(row, k + i);
#pragma unroll
    for (int j = 0; j < Columns; ++j) b[j] = block.right.template along_k<kLoads>(j, k);
#pragma unroll
    for (int i = 0; i < kWidth * Columns * kLoads; ++i) {
      const int mine = i / kLoads / Columns, j = i / kLoads % Columns;
      sums[mine][j] += to_float(a[i % kLoads][mine]) * to_float(b[j][i % kLoads]);
    }
  }
#pragma unroll
  for (int i = 0; i < kWidth * Columns; ++i) {
    sums_of<kRows, Columns>(warp)[row * Columns + i] = sums[i / Columns][i % Columns];
  }
  store_total(block);
}
