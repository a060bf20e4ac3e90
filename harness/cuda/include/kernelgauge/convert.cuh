// Between the element types and float, on every GPU from sm_75.
#pragma once

#include <kernelgauge/ptx.cuh>

namespace kg {

template <class T>
KG_INLINE float to_float(T value) {
  if constexpr (is_same<T, f16>) {
    return widen_f16(value.bits);
  } else if constexpr (is_same<T, bf16>) {
    return bit_cast<float>(u32(value.bits) << 16);
  } else if constexpr (is_same<T, e4m3>) {
    return widen_f16(u16(widen_e4m3_pair(value.bits)));
  } else if constexpr (is_same<T, e5m2>) {
    return widen_f16(u16(value.bits << 8));
  } else {
    return float(value);
  }
}

// Whether T is one of the floating formats narrower than float.
template <class T>
constexpr bool is_narrow =
    is_same<T, f16> || is_same<T, bf16> || is_same<T, e4m3> || is_same<T, e5m2>;

// To nearest, ties to even. e4m3 and e5m2 saturate, infinity included.
template <class T>
KG_INLINE T from_float(float value) {
  if constexpr (is_narrow<T>) {
    return T{decltype(T::bits)(pack_pair<T>(value, 0.0f))};
  } else {
    return T(value);
  }
}

// The two fp8 values in `pair` as two f16 values, exactly.
template <class T>
KG_INLINE u32 fp8_pair_to_f16(u16 pair) {
  return is_same<T, e4m3> ? widen_e4m3_pair(pair) : permute_bytes(pair, 0, 0x1404);
}

// The inverse of pack_pair.
template <class T>
KG_INLINE float2 unpack_pair(u32 pair) {
  if constexpr (is_same<T, bf16>) {
    return {bit_cast<float>(pair << 16), bit_cast<float>(pair & 0xffff0000u)};
  } else if constexpr (is_same<T, f16>) {
    return {widen_f16(u16(pair)), widen_f16(u16(pair >> 16))};
  } else {
    return unpack_pair<f16>(fp8_pair_to_f16<T>(u16(pair)));
  }
}

}  // namespace kg
