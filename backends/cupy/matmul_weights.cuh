// Weights as matmul_stream.cuh wants them: from a lane's registers, four at a time, each rounded
// once to the activations' type.
#pragma once

#include "blocks.cuh"

namespace kg {

// A block in registers. It starts `start` bytes, known when compiling, and `skew` bytes, fewer than
// four, after their first. One more word can be read after its last.
struct HeldBytes {
  const u32* words;
  int start;
  u32 skew;

  // Nibble i of `order` says which of the two bytes at `field` becomes byte i.
  KG_INLINE u32 two(int field, u32 order) const {
    const int at = start + field;
    return permute_bytes(words[at / 4], words[at / 4 + 1], order + (at % 4 + skew) * 0x1111);
  }

  KG_INLINE u32 word(int field, int index) const {
    const int at = start + field + 4 * index;
    const auto whole = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * skew); };
    return at % 4 ? __funnelshift_r(whole(at / 4), whole(at / 4 + 1), at % 4 * 8) : whole(at / 4);
  }
};

// The FP4 codes in the low or the high nibbles of four bytes, as two pairs of f16 that have 2^-14
// of their values, subnormals included.
KG_INLINE uint2 fp4_as_tiny_f16(u32 bytes, bool high) {
  const u32 signs = (high ? bytes : bytes << 4) & 0x80808080;
  const u32 tops = mask_and_set(high ? bytes >> 3 : bytes << 1, 0x0e0e0e0e, signs);
  return {permute_bytes(tops, 0, 0x1404), permute_bytes(tops, 0, 0x3424)};
}

// A block of plain f16 or bf16 weights.
template <class T>
struct Dense {
  using Element = T;
  static constexpr int kSize = 32, kBytes = 64, kLaneBlocks = 1;

  HeldBytes bytes;

  template <class>
  KG_INLINE Vector<T, 4> halves(int first) const {
    return {bytes.words[first / 2], bytes.words[first / 2 + 1]};
  }
};

template <Format F>
class Quantized {
 public:
  using Element = u8;
  using Layout = Blocks<F>;
  static constexpr int kSize = Layout::kSize, kBytes = Layout::kBytes, kLaneBlocks = 64 / kSize;
  static constexpr float kLevelUnit = Layout::kIsFp4 ? 0x1p14f : 1;

  KG_INLINE Quantized(const HeldBytes& bytes) : bytes_(bytes) {
    if constexpr (Layout::kIsFp4) {
#pragma unroll
      for (int i = 0; i < kSize / kRun; ++i) factors_[i] = fp4_factors(bytes.word(0, 0) >> 8 * i);
    }
  }

  template <class T>
  KG_INLINE Vector<T, 4> halves(int first) const {
    if constexpr (is_same<T, f16>) {
      const Vector<f16, 4> four = levels(first);
      return {scaled(four.words[0], first), scaled(four.words[1], first)};
    } else {
      return Layout::template halves<T>(bytes_, first);
    }
  }

  // Four levels over kLevelUnit, exactly.
  KG_INLINE Vector<f16, 4> levels(int first) const {
    if constexpr (Layout::kIsFp4) {
      constexpr int kHalf = kRun / 2;
      const u32 pairs = bytes_.word(Layout::kCodesAt, (first / kRun * kHalf + first % kHalf) / 4);
      return bit_cast<Vector<f16, 4>>(fp4_as_tiny_f16(pairs, first % kRun >= kHalf));
    } else if constexpr (F == Format::q4_0 || F == Format::q4_1) {
      return {nibble_levels(first), nibble_levels(first + 2)};
    } else {
      const u32 biased = Layout::levels(bytes_, first);
      return {lowered(permute_bytes(biased, k1024 >> 8, 0x4140)),
              lowered(permute_bytes(biased, k1024 >> 8, 0x4342))};
    }
  }

  KG_INLINE float scale() const {
    static_assert(kRun == kSize && !Layout::kHasMinimum, "a weight must be its level times this");
    if constexpr (Layout::kIsFp4) return fp4_scale<F>(bytes_.word(0, 0));
    return widen_f16(bytes_.two(0, 0x1010));
  }

 private:
  static constexpr int kRun = Layout::kRun;
  static constexpr u32 kBoth = 0x10001, k1024 = 0x6400;

  // A code under the exponent of 1024 is added to it, which is quicker than a conversion.
  KG_INLINE static u32 lowered(u32 raised) {
    constexpr u32 kOne = 0x3c00, kMinus1024 = 0xe400;
    return fma_pairs<f16>(raised, kOne * kBoth, (kMinus1024 + Layout::kBias) * kBoth);
  }

  // A high nibble stays where it is, and so is added sixteen times over.
  KG_INLINE u32 nibble_levels(int first) const {
    constexpr u32 kSixteenth = 0x2c00, kMinus64 = 0xd400;
    const u32 spread = bytes_.two(Layout::kCodesAt + first % 16, 0x1100);
    if (first < 16) return lowered(mask_and_set(spread, 0x0f * kBoth, k1024 * kBoth));
    return fma_pairs<f16>(mask_and_set(spread, 0xf0 * kBoth, k1024 * kBoth), kSixteenth * kBoth,
                          (kMinus64 + 16 * Layout::kBias) * kBoth);
  }

  KG_INLINE u32 scaled(u32 pair, int first) const {
    if constexpr (Layout::kIsFp4) {
      const uint2 factors = factors_[first / kRun];
      return fma_pairs<f16>(fma_pairs<f16>(pair, factors.x, 0), factors.y, 0);
    } else {
      const u32 minimum = Layout::kHasMinimum ? bytes_.two(2, 0x1010) : 0;
      return fma_pairs<f16>(pair, bytes_.two(0, 0x1010), minimum);
    }
  }

  // 2^14 times a scale does not fit f16, so it comes as two factors. The product with the first
  // is exact, unless the weight rounds to zero or overflows in any case.
  KG_INLINE static uint2 fp4_factors(u8 code) {
    constexpr u32 kTwoTo14 = 0x7400, kLargest = 0x7bff, kNan = 0x7fff;
    if constexpr (F == Format::nvfp4) return {kTwoTo14 * kBoth, widen_e4m3_pair(code * 0x101)};
    const int exponent = code - 127, second = lesser(greater(exponent, -12), 15);
    const auto power = [](int n) { return u32(greater(n, -14) + 15) << 10; };
    const u32 too_large = code == 0xff ? kNan : kLargest;
    return {(exponent > 16 ? too_large : power(exponent - second + 14)) * kBoth,
            (exponent > 16 ? kLargest : power(second)) * kBoth};
  }

  HeldBytes bytes_;
  uint2 factors_[kSize / kRun];
};

}  // namespace kg
