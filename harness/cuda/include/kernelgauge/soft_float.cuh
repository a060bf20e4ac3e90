// Conversions in integer arithmetic, for GPUs that have no instruction for them.
#pragma once

#include <kernelgauge/types.cuh>

namespace kg::soft {

// To nearest, ties to even.
KG_INLINE u32 round_to_bf16(float value) {
  const u32 bits = bit_cast<u32>(value);
  return value != value ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}

// To nearest, ties to even, saturating: infinity too becomes the largest finite value.
template <class T>
KG_INLINE u32 round_to_fp8(float value) {
  constexpr bool kE4m3 = is_same<T, e4m3>;
  constexpr int kFraction = kE4m3 ? 3 : 2, kBias = kE4m3 ? 7 : 15, kDropped = 23 - kFraction;
  if (value != value) return 0x7f;
  const float size = fminf(fabsf(value), kE4m3 ? 448.0f : 57344.0f);
  const u32 bits = bit_cast<u32>(size), sign = bit_cast<u32>(value) >> 24 & 0x80;
  if (bits < u32(128 - kBias) << 23) {
    // The adder does the rounding when a subnormal's last bit is lined up with a float's.
    constexpr u32 kAligner = u32(128 - kBias + kDropped) << 23;
    return sign | (bit_cast<u32>(size + bit_cast<float>(kAligner)) - kAligner);
  }
  const u32 rounded = bits + (1u << (kDropped - 1)) - 1 + (bits >> kDropped & 1);
  return sign | ((rounded >> kDropped) - ((127 - kBias) << kFraction));
}

// Exact: every e4m3 value is an f16 value.
KG_INLINE u32 e4m3_to_f16(u32 code) {
  const u32 sign = (code & 0x80) << 8, size = code & 0x7f;
  if (size == 0x7f) return 0x7fff;
  if (size >= 8) return sign | ((size << 7) + (8 << 10));
  if (size == 0) return sign;
  // size * 2^-9, normalised by way of a float.
  return sign | ((bit_cast<u32>(float(size)) >> 13) - ((127 - 15 + 9) << 10));
}

}  // namespace kg::soft
