// Tile products on tensor cores. T is f16 or bf16, and the right factor may be stored as fp8.
//
// A result is float[M][N][4]: M x N fragments of 16 x 8, in the layout of `mma`. fp8 goes through
// `load_matrices` as pairs and is widened in registers. That shuffles each run of 16 columns, so
// the left factor of add_dots is stored shuffled to match, and product_column undoes add_product's.
#pragma once

#include "attention_scoring.cuh"

KG_INLINE int lane_id() { return threadIdx.x % kWarpSize; }
KG_INLINE int warp_id() { return threadIdx.x / kWarpSize; }

// A thread has 2M rows of a result, and 2N elements of each. These locate element i of its row r.
KG_INLINE int fragment_row(int r) { return r * 8 + lane_id() / 4; }
KG_INLINE int fragment_column(int i) { return i / 2 * 8 + lane_id() % 4 * 2 + i % 2; }

template <int M, int N>
KG_INLINE float& row_element(float (&fragments)[M][N][4], int r, int i) {
  return fragments[r / 2][i / 2][r % 2 * 2 + i % 2];
}

template <class S>
KG_INLINE int product_column(int i) {
  if constexpr (sizeof(S) == 2) return fragment_column(i);
  return i / 4 * 16 + lane_id() % 4 * 4 + i % 2 * 2 + i / 2 % 2;
}

template <class S, int Rows, int Columns>
struct Tile {
  static constexpr int kWidth = kVectorWidth<S>;
  // The padding puts the eight rows of a matrix in different banks.
  alignas(16) S at[Rows][Columns + kWidth];

  // Starts copying `count` aligned rows of `size` elements, from `source(row)`. The rest is zero.
  // Threads is the whole block or one warp.
  template <int Threads, class Source>
  KG_INLINE void fetch(int count, int size, Source source) {
    constexpr int kTeam = 8, kRowStep = Threads / kTeam, kColumnStep = kTeam * kWidth;
    static_assert(Columns % kColumnStep == 0 && Rows % kRowStep == 0, "no partial steps");
    const u32 thread = Threads == kWarpSize ? lane_id() : threadIdx.x;
    const int column = thread % kTeam * kWidth;
    const auto each = [&](auto clamp, auto bytes) {
#pragma unroll
      for (int i = 0; i < Rows; i += kRowStep) {
        const int row = i + thread / kTeam;
        const S* from = source(clamp(row)) + column;
#pragma unroll
        for (int j = 0; j < Columns; j += kColumnStep) {
          copy_async(&at[row][column + j], from + j, bytes(row, column + j));
        }
      }
    };
    if (count >= Rows && size >= Columns) {
      each([](int row) { return row; }, [](int, int) { return 16; });
    } else {
      each([&](int row) { return lesser(row, count - 1); },
           [&](int row, int first) {
             return row < count ? lesser(greater(size - first, 0), kWidth) * int(sizeof(S)) : 0;
           });
    }
  }
};

// Bytes 0 and 1 of `pair` as two T, exactly.
template <class T, class S>
KG_INLINE u32 widen(u32 pair) {
  const u32 halves = fp8_pair_to_f16<S>(u16(pair));
  if constexpr (is_same<T, f16>) return halves;
  const float2 wide = unpack_pair<f16>(halves);
  return permute_bytes(bit_cast<u32>(wide.x), bit_cast<u32>(wide.y), 0x7632);
}

// sums += a[a_row:] @ b[b_row:].T, by one warp.
template <int M, int N, class T, class S, int ARows, int BRows, int Depth>
KG_INLINE void add_dots(float (&sums)[M][N][4], const Tile<T, ARows, Depth>& a, int a_row,
                        const Tile<S, BRows, Depth>& b, int b_row) {
  const int lane = lane_id();
  const T* left_row = &a.at[a_row + lane % 16][lane / 16 * 8];
  const S* right_row = &b.at[b_row + lane / 16 * 8 + lane % 8][lane / 8 % 2 * b.kWidth];
  constexpr int kLeftPitch = sizeof(a.at[0]) / sizeof(T), kRightPitch = sizeof(b.at[0]) / sizeof(S);
  constexpr int kSteps = 2 / sizeof(S);  // of 16 columns, in what one load of b covers
#pragma unroll
  for (int d = 0; d < Depth; d += 16 * kSteps) {
    u32 left[kSteps][M][4], right[4];
#pragma unroll
    for (int i = 0; i < kSteps * M; ++i) {
      load_matrices(left[i / M][i % M], left_row + i % M * 16 * kLeftPitch + d + i / M * 16);
    }
#pragma unroll
    for (int n = 0; n < N; ++n) {
      if (n % 2 == 0) load_matrices(right, right_row + n * 8 * kRightPitch + d);
#pragma unroll
      for (int step = 0; step < kSteps; ++step) {
        u32 b0 = right[n % 2 * 2 + step], b1 = right[n % 2 * 2 + 1];
        if constexpr (sizeof(S) == 1) b1 = widen<T, S>(b0 >> 16), b0 = widen<T, S>(b0);
#pragma unroll
        for (int m = 0; m < M; ++m) mma<T>(sums[m][n], left[step][m], b0, b1);
      }
    }
  }
}

// sums += a @ b[b_row:, b_column:], by one warp. a is rounded to T.
template <class T, int M, int N, int K, class S, int Rows, int Columns>
KG_INLINE void add_product(float (&sums)[M][N][4], const float (&a)[M][K][4],
                           const Tile<S, Rows, Columns>& b, int b_row, int b_column = 0) {
  const S* right_row = &b.at[b_row + lane_id() % 16][b_column + lane_id() / 16 * b.kWidth];
  constexpr int kPitch = sizeof(b.at[0]) / sizeof(S);
  constexpr int kLoaded = 4 / sizeof(S);  // fragments in one load of b
#pragma unroll
  for (int k = 0; k < K; k += 2) {
    u32 left[M][4], right[4];
#pragma unroll
    for (int i = 0; i < M * 4; ++i) {
      const float* pair = &a[i / 4][k + i / 2 % 2][i % 2 * 2];
      left[i / 4][i % 4] = pack_pair<T>(pair[0], pair[1]);
    }
#pragma unroll
    for (int n = 0; n < N; ++n) {
      if (n % kLoaded == 0) load_matrices<true>(right, right_row + k * 8 * kPitch + n * 8);
      const int word = n % kLoaded / (kLoaded / 2) * 2;
      u32 b0 = right[word], b1 = right[word + 1];
      if constexpr (sizeof(S) == 1) {
        const u32 column = permute_bytes(b0, b1, n % 2 ? 0x7531 : 0x6420);
        b0 = widen<T, S>(column), b1 = widen<T, S>(column >> 16);
      }
#pragma unroll
      for (int m = 0; m < M; ++m) mma<T>(sums[m][n], left[m], b0, b1);
    }
  }
}
