// GGUF block formats: where their fields lie, and their values four at a time.
//
// A block is read through any `Bytes` that has `u32 word(int field, int index)`: the four bytes
// that start at `field + 4 * index`.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

enum class Format { q4_0, q4_1, q5_0, q5_1, q8_0, iq4_nl, mxfp4, nvfp4 };

// The scale that a byte holds: e4m3 for nvfp4, and a bare exponent for mxfp4.
template <Format F>
KG_INLINE float fp4_scale(u8 code) {
  if constexpr (F == Format::nvfp4) return to_float(e4m3{code});
  // The smallest is subnormal and the largest is NaN, and the same bit makes both.
  return bit_cast<float>(u32(code) << 23 | (u8(code + 1) < 2 ? 1u << 22 : 0));
}

// Replaces each byte of `codes`, which is below 16, by that byte of the table.
KG_INLINE u32 look_up(u32 codes, uint4 table) {
  const u32 nibbles = permute_bytes(codes | codes >> 4, 0, 0x4420), low = nibbles & 0x7777;
  return permute_bytes(permute_bytes(table.x, table.y, low), permute_bytes(table.z, table.w, low),
                       0x3210 | (nibbles & 0x8888) >> 1);
}

template <Format F>
struct Blocks {
  using Element = u8;
  static constexpr bool kIsFp4 = F == Format::mxfp4 || F == Format::nvfp4;
  static constexpr bool kHasMinimum = F == Format::q4_1 || F == Format::q5_1;
  static constexpr bool kHasFifthBits = F == Format::q5_0 || F == Format::q5_1;
  // The values in a block, and how many of them share a scale.
  static constexpr int kSize = F == Format::nvfp4 ? 64 : 32, kRun = F == Format::nvfp4 ? 16 : 32;
  static constexpr int kCodesAt = kIsFp4 ? kSize / kRun : 2 + 2 * kHasMinimum + 4 * kHasFifthBits;
  static constexpr int kBytes = kCodesAt + (F == Format::q8_0 ? kSize : kSize / 2);
  static constexpr int kBias = kHasMinimum ? 0 : F == Format::q4_0 ? 8 : kHasFifthBits ? 16 : 128;

  // The levels of four codes plus kBias, a byte each. FP4's are doubled to make them whole.
  KG_INLINE static u32 levels_of(u32 codes) {
    if constexpr (F == Format::q8_0) return codes ^ 0x80808080;
    if constexpr (kIsFp4) return look_up(codes, {0x83828180, 0x8c888684, 0x7d7e7f80, 0x74787a7c});
    if constexpr (F == Format::iq4_nl) {
      return look_up(codes, {0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5});
    }
    return codes;
  }

  // Here and below, `first` is a multiple of four.
  template <class Bytes>
  KG_INLINE static u32 levels(const Bytes& block, int first) {
    if constexpr (F == Format::q8_0) return levels_of(block.word(kCodesAt, first / 4));
    constexpr int kHalf = kRun / 2;
    const u32 pairs = block.word(kCodesAt, (first / kRun * kHalf + first % kHalf) / 4);
    u32 codes = pairs >> (first % kRun / kHalf * 4) & 0x0f0f0f0f;
    if constexpr (kHasFifthBits) {
      // The product moves bit i to bit 4 of byte i.
      codes |= (block.word(kCodesAt - 4, 0) >> first & 15) * 0x02040810 & 0x10101010;
    }
    return levels_of(codes);
  }

  template <class Bytes>
  KG_INLINE static void floats(const Bytes& block, int first, float* four) {
    const u32 head = block.word(0, 0), biased = levels(block, first);
    const float scale = kIsFp4 ? fp4_scale<F>(head >> first / kRun * 8) / 2 : widen_f16(head);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // A byte under the exponent of 2^23 is added to it, which is quicker than a conversion.
      const float level = bit_cast<float>(permute_bytes(biased, 0x4b000000, 0x7440 + i));
      four[i] = (level - (0x1p23f + kBias)) * scale;
      if constexpr (kHasMinimum) four[i] += widen_f16(head >> 16);
    }
  }

  // Four values, each rounded once to f16 or bf16.
  template <class T, class Bytes>
  KG_INLINE static Vector<T, 4> halves(const Bytes& block, int first) {
    if constexpr (is_same<T, f16> && !kIsFp4) {
      constexpr u32 kOnes = 0x3c003c00, kUnbias = (0xe400 + kBias) * 0x10001u;
      const u32 head = block.word(0, 0), biased = levels(block, first);
      const u32 scale = permute_bytes(head, 0, 0x1010);
      const u32 minimum = kHasMinimum ? permute_bytes(head, 0, 0x3232) : 0;
      const auto pair = [&](u32 selector) {
        const u32 plus_1024 = permute_bytes(biased, 0x64, selector);
        return fma_pairs<f16>(fma_pairs<f16>(plus_1024, kOnes, kUnbias), scale, minimum);
      };
      return {pair(0x4140), pair(0x4342)};
    } else {
      float four[4];
      floats(block, first, four);
      return pack<T>(four);
    }
  }
};

}  // namespace kg
