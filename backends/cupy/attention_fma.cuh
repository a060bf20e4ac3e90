// Tile products in f32 without tensor cores, for 256 threads in a 16 x 16 square. Thread (y, x)
// holds rows y + 16i of a result. The 16 threads of a row are half a warp.
#pragma once

#include "attention_scoring.cuh"

constexpr int kSide = 16, kFmaThreads = kSide * kSide;

KG_INLINE int thread_x() { return threadIdx.x % kSide; }
KG_INLINE int thread_y() { return threadIdx.x / kSide; }

template <int Rows, int Columns>
struct FloatTile {
  // The padding puts the same column of successive rows in different banks.
  alignas(16) float at[Rows][Columns + 4];

  // Columns from `first` of `count` rows, at `offset(row)`. The rest is zero.
  template <class Offset>
  KG_INLINE void fill(const Stored& source, int count, int first, int size, Offset offset) {
    constexpr int kVectors = Columns / 4;
#pragma unroll 2
    for (int item = threadIdx.x; item < Rows * kVectors; item += kFmaThreads) {
      const int row = item / kVectors, column = item % kVectors * 4;
      float values[4] = {};
      if (row < count) source.load(offset(row), first + column, size, values);
      store_vector(&at[row][column], pack<float>(values));
    }
  }

  KG_INLINE void read(int row, int column, float (&values)[4]) const {
    unpack(load_vector<4>(&at[row][column]), values);
  }
};

// sums += a @ b.T, where sums[i][j] is column x + 16j.
template <int M, int N, int Depth>
KG_INLINE void add_dots(float (&sums)[M][N], const FloatTile<M * kSide, Depth>& a,
                        const FloatTile<N * kSide, Depth>& b) {
#pragma unroll 4
  for (int d = 0; d < Depth; d += 4) {
    float left[M][4], right[4];
#pragma unroll
    for (int i = 0; i < M; ++i) a.read(thread_y() + i * kSide, d, left[i]);
#pragma unroll
    for (int j = 0; j < N; ++j) {
      b.read(thread_x() + j * kSide, d, right);
#pragma unroll
      for (int e = 0; e < M * 4; ++e) sums[e / 4][j] += left[e / 4][e % 4] * right[e % 4];
    }
  }
}

// The column of sums[i][j] in add_product.
KG_INLINE int product_column(int j) { return (j / 4 * kSide + thread_x()) * 4 + j % 4; }

// sums += a @ b
template <int M, int N, int Depth>
KG_INLINE void add_product(float (&sums)[M][N], const FloatTile<M * kSide, Depth>& a,
                           const FloatTile<Depth, N * kSide>& b) {
#pragma unroll 2
  for (int d = 0; d < Depth; d += 4) {
    float left[M][4], right[4];
#pragma unroll
    for (int i = 0; i < M; ++i) a.read(thread_y() + i * kSide, d, left[i]);
#pragma unroll
    for (int step = 0; step < 4; ++step) {
#pragma unroll
      for (int j = 0; j < N; j += 4) {
        b.read(d + step, product_column(j), right);
#pragma unroll
        for (int e = 0; e < M * 4; ++e) sums[e / 4][j + e % 4] += left[e / 4][step] * right[e % 4];
      }
    }
  }
}
