// FP4 products on GPUs with no FP4 units: values are decoded and scaled into 16 bits, exactly.
//
// Each eight come out in the order that is quickest. Both operands get the same order, so their
// product is unchanged.

#include "matmul_warps.cuh"
#include "matmul_weights.cuh"

using namespace kg;

template <Format F>
KG_INLINE Vector<bf16> eight_as_bf16(u32 word, u8 scale_code) {
  constexpr u32 kTwoTo126 = 0x7e807e80;
  const u32 scale = permute_bytes(bit_cast<u32>(fp4_scale<F>(scale_code)), 0, 0x3232);
  Vector<bf16> values;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    // The product puts one copy of a code where bf16 has its sign, and one where its exponent
    // meets its fraction. That is the value times 2^-126, subnormals included.
    const u32 codes = word >> i / 2 * 8 & 0x000f000f << i % 2 * 4;
    const u32 tiny = codes * (0x1040 >> i % 2 * 4) & 0x81c081c0;
    values.words[i] = fma_pairs<bf16>(fma_pairs<bf16>(tiny, kTwoTo126, 0), scale, 0);
  }
  return values;
}

// Decodes the number-th word of a lane's 64 values, whose scales are the bytes of `scales`. A sum
// of products must be multiplied by kFactor.
template <Format F>
struct Decoder {
  using Type = bf16;
  static constexpr float kFactor = 1;

  KG_INLINE static Vector<bf16> eight(u32 word, u32 scales, int number) {
    return eight_as_bf16<F>(word, scales >> number / 4 * 8);
  }
};

// NVFP4's range is so narrow that one product in f16 will do. 2^7 times a scale is at most 57344,
// and the results, 2^-7 of the values, are multiples of 2^-17.
template <>
struct Decoder<Format::nvfp4> {
  using Type = f16;
  static constexpr float kFactor = 0x1p14f;

  KG_INLINE static Vector<f16> eight(u32 word, u32 scales, int number) {
    constexpr u32 kTwoTo7 = 0x58005800;
    const u32 two = fma_pairs<f16>(widen_e4m3_pair(scales >> number / 4 * 16), kTwoTo7, 0);
    const u32 scale = __byte_perm(two, 0, number / 2 % 2 ? 0x3232 : 0x1010);
    const uint2 low = fp4_as_tiny_f16(word, false), high = fp4_as_tiny_f16(word, true);
    const auto scaled = [&](u32 pair) { return fma_pairs<f16>(pair, scale, 0); };
    return {scaled(low.x), scaled(low.y), scaled(high.x), scaled(high.y)};
  }
};

struct Fp4Matrix {
  Tensor<const u8> pairs, scales;
  bool swizzled;

  KG_INLINE i64 rows() const { return pairs.shape[2]; }
  KG_INLINE int depth() const { return 2 * pairs.columns(); }

  // The scale of a row's run of Run values lies at `scales_of(row) + scale_offset(run)`.
  template <int Run>
  KG_INLINE const u8* scales_of(u64 row) const {
    const i64 tile = row / 128 * ceil_div(u32(depth()), 4 * Run);
    return scales.data +
           (swizzled ? 512 * tile + row % 32 * 16 + row / 32 % 4 * 4 : row * scales.stride[2]);
  }
  KG_INLINE i64 scale_offset(u32 run) const {
    return swizzled ? run / 4 * 512 + run % 4 : run * scales.stride[3];
  }
};

// A turn is one 128-byte line of each row, and a quarter of it for each of the row's lanes.
constexpr int kTurnBytes = 128, kTurnDepth = 2 * kTurnBytes, kLaneDepth = kTurnDepth / 4;

// A warp's share of one operand: Groups of eight rows, whose first rows lie `spacing` apart. A turn
// is fetched while the one before is multiplied: values to shared memory, and scales to registers.
template <Format F, int Groups>
class Side {
 public:
  static constexpr int kBytes = 8 * Groups * kTurnBytes;

  KG_INLINE Side(const Fp4Matrix& matrix, i64 first, int spacing)
      : matrix_(matrix), spacing_(spacing) {
    const int lane = threadIdx.x % kWarpSize;
    pairs_ = matrix.pairs.row({0, 0, first + lane / 8}) + lane % 8 * 16;
    // Groups lie apart only where all of their rows exist.
    halves_ = (int(lesser(matrix.rows() - first, 8 * Groups)) - lane / 8 + 3) / 4;
#pragma unroll
    for (int i = 0; i < Groups; ++i) {
      scales_[i] =
          matrix.scales_of<kRun>(lesser(first + i * spacing + lane / 4, matrix.rows() - 1));
    }
    const Tensor<const u8>& scales = matrix.scales;
    aligned_ = is_aligned(matrix.pairs.data) && matrix.pairs.stride[2] % 16 == 0;
    scales_aligned_ = scales.stride[3] == 1 && is_aligned<kRuns>(scales.data) &&
                      (matrix.swizzled || scales.stride[2] % kRuns == 0);
  }

  // Zeros follow a row. Rows past the edge are left as they are, for their results are not stored.
  KG_INLINE void fetch(u8* lines, u32 k) {
    const bool is_whole = k + kTurnDepth <= matrix_.depth();
    fetch_scales((k + threadIdx.x % 4 * kLaneDepth) / kRun, is_whole);
    // Eight lanes copy a line, so a warp copies half of a group at once.
    const int lane = threadIdx.x % kWarpSize;
    const i64 stride = matrix_.pairs.stride[2];
    u8* const targets[2] = {lines + place(lane / 8, lane % 8),
                            lines + place(4 + lane / 8, lane % 8)};
    const auto for_each_line = [&](int group, const u8* source, auto copy) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        if (2 * group + half >= halves_) continue;
        copy(targets[half] + group * 8 * kTurnBytes, source + half * 4 * stride);
      }
    };
    const u8* source = pairs_ + k / 2;
    if (is_whole && aligned_) {
#pragma unroll
      for (int group = 0; group < Groups; ++group, source += spacing_ * stride) {
        for_each_line(group, source, [](u8* to, const u8* from) { copy_async(to, from); });
      }
      return;
    }
    const int bytes = (matrix_.depth() - int(k)) / 2 - lane % 8 * 16;
#pragma unroll 1
    for (int group = 0; group < Groups; ++group, source += spacing_ * stride) {
      for_each_line(group, source, [&](u8* to, const u8* from) {
        if (aligned_ && bytes > 0) return copy_async(to, from, lesser(bytes, 16));
        store_vector(to, load_strided<16>(from, 1, bytes));
      });
    }
  }

  // Makes the turn that was fetched last the one that `eight` decodes.
  KG_INLINE void advance() {
#pragma unroll
    for (int i = 0; i < Groups; ++i) present_[i] = fetched_[i];
  }

  // The number-th of the lane's eight words in a group.
  KG_INLINE auto eight(const u8* lines, int group, int number) const {
    const int g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
    const Vector<u8> chunk = load_vector<16>(lines + place(8 * group + g, 2 * t + number / 4));
    return Decoder<F>::eight(chunk.words[number % 4], present_[group], number);
  }

 private:
  static constexpr int kRun = Blocks<F>::kRun, kRuns = kLaneDepth / kRun;

  // The swizzle spreads a column of chunks over the banks.
  KG_INLINE static int place(u32 line, u32 chunk) {
    return line * kTurnBytes + (chunk ^ line % 8) * 16;
  }

  KG_INLINE void fetch_scales(u32 run, bool is_whole) {
    const i64 offset = matrix_.scale_offset(run);
    if (is_whole && scales_aligned_) {
#pragma unroll
      for (int i = 0; i < Groups; ++i)
        fetched_[i] = load_vector<kRuns>(scales_[i] + offset).words[0];
      return;
    }
    const int runs = matrix_.depth() / kRun - int(run);
#pragma unroll
    for (int i = 0; i < Groups; ++i) {
      fetched_[i] =
          load_strided<kRuns>(scales_[i] + offset, matrix_.scales.stride[3], runs).words[0];
    }
  }

  const Fp4Matrix& matrix_;
  const u8 *pairs_, *scales_[Groups];
  int spacing_, halves_;
  bool aligned_, scales_aligned_;
  u32 present_[Groups], fetched_[Groups] = {};
};

// A tile of 32 rows by 8 * Across columns, for when one side is short. The warps take turns along
// K, and each has two stages of shared memory. Tensor cores take 16 rows but only 8 columns, so the
// short side wastes less as the columns: that is SwapAB.
template <Format F, int Across>
__global__ void __launch_bounds__(kMostTurnWarps* kWarpSize, 1)
    matvec_fp4(const __grid_constant__ Fp4Matrix left, const __grid_constant__ Fp4Matrix right,
               float alpha, const __grid_constant__ AnyTensor out) {
  constexpr int kDown = 2, kColumns = 8 * Across;
  using Rows = Side<F, 2 * kDown>;
  using Columns = Side<F, Across>;
  i64 tile = blockIdx.x;
  const i64 column = take_digit(tile, ceil_div(right.rows(), kColumns)) * kColumns;
  // Swizzled scales are neighbours for rows that lie 32 apart, so four tiles interleave 128 rows.
  const bool interleaves = tile / 4 < left.rows() / 128;
  const i64 top = interleaves ? tile / 4 * 128 + tile % 4 * 8 : 32 * tile;
  const int spacing = interleaves ? 32 : 8;
  Rows rows(left, top, spacing);
  Columns columns(right, column, 8);

  const int warp = threadIdx.x / kWarpSize, warps = blockDim.x / kWarpSize;
  const int turns = ceil_div(left.depth(), kTurnDepth);
  const auto lines = [&](int stage) {
    return dynamic_shared() + (2 * warp + stage) * (Rows::kBytes + Columns::kBytes);
  };
  float sums[kDown][Across][4] = {};
  // The first time round only fetches.
#pragma unroll 1
  for (int turn = warp - warps, stage = 1; turn < turns; turn += warps, stage ^= 1) {
    rows.advance();
    columns.advance();
    if (turn + warps < turns) {
      rows.fetch(lines(stage ^ 1), (turn + warps) * kTurnDepth);
      columns.fetch(lines(stage ^ 1) + Rows::kBytes, (turn + warps) * kTurnDepth);
    }
    commit_copies();
    if (turn < 0) continue;
    wait_for_copies<1>();
    __syncwarp();
#pragma unroll
    for (int word = 0; word < kLaneDepth / 8; ++word) {
      using T = typename Decoder<F>::Type;
      Vector<T> across[Across];
#pragma unroll
      for (int j = 0; j < Across; ++j)
        across[j] = columns.eight(lines(stage) + Rows::kBytes, j, word);
#pragma unroll
      for (int i = 0; i < kDown; ++i) {
        const Vector<T> upper = rows.eight(lines(stage), 2 * i, word);
        const Vector<T> lower = rows.eight(lines(stage), 2 * i + 1, word);
#pragma unroll
        for (int n = 0; n < 2 * Across; ++n) {
          const int j = n % Across, w = n / Across * 2;
          const u32 down[4] = {upper.words[w], lower.words[w], upper.words[w + 1],
                               lower.words[w + 1]};
          mma<T>(sums[i][j], down, across[j].words[w], across[j].words[w + 1]);
        }
      }
    }
    __syncwarp();
  }
  add_up_warps(sums, 0, warps, lesser(right.rows() - column, kColumns),
               [&](int i, int j, float sum) {
                 const i64 row = top + i / 8 * spacing + i % 8;
                 if (row >= left.rows()) return;
                 out.store(out.offset(0, 0, row, column + j), alpha * (Decoder<F>::kFactor * sum));
               });
}

// Decodes a whole matrix into contiguous rows, for matmul_scaled.cu. A thread takes eight values.
template <Format F>
__global__ void decode_fp4(const __grid_constant__ Fp4Matrix matrix, bf16* out) {
  constexpr int kRun = Blocks<F>::kRun;
  const i64 word = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  i64 row = word;
  const u32 k = take_digit(row, matrix.depth() / 8) * 8;
  if (row >= matrix.rows()) return;
  const u32 codes = load_strided<4>(matrix.pairs.row({0, 0, row}) + k / 2, 1, 4).words[0];
  const u8 scale = matrix.scales_of<kRun>(row)[matrix.scale_offset(k / kRun)];
  store_vector(out + 8 * word, eight_as_bf16<F>(codes, scale));
}
