// FP4 products on GPUs with no FP4 units: values are decoded and scaled into bf16, which is exact.
//
// Each eight come out in the order 0, 4, 1, 5, 2, 6, 3, 7, which is the quickest. Both operands
// get the same order, so their product is unchanged.

#include "blocks.cuh"
#include "matmul_warps.cuh"

using namespace kg;

// The values in 16 bytes.
constexpr int kPieceDepth = 32;

struct Fp4Matrix {
  Tensor<const u8> pairs, scales;
  bool swizzled;

  KG_INLINE i64 rows() const { return pairs.shape[2]; }
  KG_INLINE int depth() const { return 2 * pairs.columns(); }
};

// 32 values of a row as they lie in memory, and their one or two scales.
template <Format F>
struct Piece {
  static constexpr int kRun = Blocks<F>::kRun, kRuns = kPieceDepth / kRun;

  Vector<u8> pairs;
  u8 scales[kRuns];

  KG_INLINE Vector<bf16> eight(int word) const {
    constexpr u32 kTwoTo126 = 0x7e807e80;
    const u32 scale =
        permute_bytes(bit_cast<u32>(fp4_scale<F>(scales[8 * word / kRun])), 0, 0x3232);
    Vector<bf16> values;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // The product puts one copy of a code where bf16 has its sign, and one where its exponent
      // meets its fraction. That is the value times 2^-126, subnormals included.
      const u32 codes = pairs.words[word] >> i / 2 * 8 & 0x000f000f << i % 2 * 4;
      const u32 tiny = codes * (0x1040 >> i % 2 * 4) & 0x81c081c0;
      values.words[i] = fma_pairs<bf16>(fma_pairs<bf16>(tiny, kTwoTo126, 0), scale, 0);
    }
    return values;
  }
};

template <Format F>
class Fp4Row {
 public:
  KG_INLINE Fp4Row() {}

  // Past the edge this repeats the last row, whose results are not stored.
  KG_INLINE Fp4Row(const Fp4Matrix& matrix, i64 row) {
    row = lesser(row, matrix.rows() - 1);
    pairs_ = matrix.pairs.row({0, 0, row});
    const i64 tile = row / 128 * ceil_div(matrix.depth(), 4 * kRun);
    scales_ = matrix.scales.data + (matrix.swizzled ? 512 * tile + row % 32 * 16 + row / 32 % 4 * 4
                                                    : row * matrix.scales.stride[2]);
  }

  // Whole promises that the piece is aligned and inside the row. Otherwise zeros follow the row.
  template <bool Whole>
  KG_INLINE Piece<F> load(const Fp4Matrix& matrix, u32 k) const {
    const int left = matrix.depth() - int(k);
    Piece<F> piece;
    piece.pairs =
        Whole ? load_vector<16>(pairs_ + k / 2) : load_strided<16>(pairs_ + k / 2, 1, left / 2);
    const u8* scale = scale_at(matrix, k);
#pragma unroll
    for (int i = 0; i < Piece<F>::kRuns; ++i) {
      piece.scales[i] = Whole || i * kRun < left ? scale[i * matrix.scales.stride[3]] : 0;
    }
    return piece;
  }

  // A piece that has only its first eight values.
  KG_INLINE Piece<F> load_eight(const Fp4Matrix& matrix, u32 k) const {
    return {{load_strided<4>(pairs_ + k / 2, 1, 4).words[0]}, {*scale_at(matrix, k)}};
  }

 private:
  static constexpr int kRun = Piece<F>::kRun;

  KG_INLINE const u8* scale_at(const Fp4Matrix& matrix, u32 k) const {
    const u32 run = k / kRun;
    return scales_ + (matrix.swizzled ? run / 4 * 512 + run % 4 : run * matrix.scales.stride[3]);
  }

  const u8 *pairs_, *scales_;
};

// A tile of 32 rows by 8 * Across columns, for when one side is short. A lane loads its pieces
// straight into registers, and the warps take turns along K. Tensor cores take 16 rows but only 8
// columns, so the short side wastes less as the columns: that is SwapAB.
template <Format F, int Across>
struct Fp4Tile {
  static constexpr int kDown = 2, kRows = 16 * kDown, kColumns = 8 * Across;
  static constexpr int kLoadDepth = 4 * kPieceDepth, kLoads = 2;

  const Fp4Matrix &left, &right;
  Fp4Row<F> rows[2 * kDown], columns[Across];
  float sums[kDown][Across][4] = {};

  template <bool Whole, int Loads>
  KG_INLINE void add_turn(int k) {
    k += threadIdx.x % 4 * kPieceDepth;
    Piece<F> a[Loads][2 * kDown], b[Loads][Across];
#pragma unroll
    for (int load = 0; load < Loads; ++load, k += kLoadDepth) {
#pragma unroll
      for (int i = 0; i < 2 * kDown; ++i) a[load][i] = rows[i].template load<Whole>(left, k);
#pragma unroll
      for (int j = 0; j < Across; ++j) b[load][j] = columns[j].template load<Whole>(right, k);
    }
    __syncwarp();  // keeps the compiler from delaying some loads until after the first product
#pragma unroll
    for (int word = 0; word < 4 * Loads; ++word) multiply(a[word / 4], b[word / 4], word % 4);
  }

  KG_INLINE void multiply(const Piece<F>* a, const Piece<F>* b, int word) {
    Vector<bf16> across[Across];
#pragma unroll
    for (int j = 0; j < Across; ++j) across[j] = b[j].eight(word);
#pragma unroll
    for (int i = 0; i < kDown; ++i) {
      const Vector<bf16> upper = a[2 * i].eight(word), lower = a[2 * i + 1].eight(word);
#pragma unroll
      for (int n = 0; n < 2 * Across; ++n) {
        const int j = n % Across, w = n / Across * 2;
        const u32 down[4] = {upper.words[w], lower.words[w], upper.words[w + 1],
                             lower.words[w + 1]};
        mma<bf16>(sums[i][j], down, across[j].words[w], across[j].words[w + 1]);
      }
    }
  }
};

template <Format F, int Across>
__global__ void __launch_bounds__(kMostTurnWarps* kWarpSize)
    matvec_fp4(const __grid_constant__ Fp4Matrix left, const __grid_constant__ Fp4Matrix right,
               bool aligned, float alpha, const __grid_constant__ AnyTensor out) {
  using Tile = Fp4Tile<F, Across>;
  i64 row = blockIdx.x;
  const i64 column = take_digit(row, ceil_div(right.rows(), Tile::kColumns)) * Tile::kColumns;
  row *= Tile::kRows;
  const int g = threadIdx.x % kWarpSize / 4, depth = left.depth();
  Tile tile = {left, right};
#pragma unroll
  for (int i = 0; i < 2 * Tile::kDown; ++i) tile.rows[i] = {left, row + 8 * i + g};
#pragma unroll
  for (int j = 0; j < Across; ++j) tile.columns[j] = {right, column + 8 * j + g};

  constexpr int kTurnDepth = Tile::kLoads * Tile::kLoadDepth;
  const int stride = blockDim.x / kWarpSize * kTurnDepth;
  int k = threadIdx.x / kWarpSize * kTurnDepth;
  for (; aligned && k + kTurnDepth <= depth; k += stride) {
    tile.template add_turn<true, Tile::kLoads>(k);
  }
  for (; k < depth; k += stride) {
#pragma unroll 1
    for (int at = k; at < lesser(k + kTurnDepth, depth); at += Tile::kLoadDepth) {
      tile.template add_turn<false, 1>(at);
    }
  }
  add_up_warps(tile.sums, 0, blockDim.x / kWarpSize, Tile::kColumns, [&](int i, int j, float sum) {
    if (row + i >= left.rows() || column + j >= right.rows()) return;
    out.store(out.offset(0, 0, row + i, column + j), alpha * sum);
  });
}

// Decodes a whole matrix into contiguous rows, for matmul_scaled.cu. A thread takes eight values.
template <Format F>
__global__ void decode_fp4(const __grid_constant__ Fp4Matrix matrix, bf16* out) {
  const i64 word = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  i64 row = word;
  const int k = take_digit(row, matrix.depth() / 8) * 8;
  if (row >= matrix.rows()) return;
  store_vector(out + 8 * word, Fp4Row<F>(matrix, row).load_eight(matrix, k).eight(0));
}
