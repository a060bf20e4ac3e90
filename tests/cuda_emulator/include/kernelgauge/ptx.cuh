// The emulator's twin of kernelgauge/ptx.cuh, which documents these functions.
#pragma once

#include <kernelgauge/soft_float.cuh>
#include <kernelgauge/types.cuh>

namespace kg {

template <class T = u8>
inline T* dynamic_shared() {
  return reinterpret_cast<T*>(machine::dynamic_shared);
}

template <bool Flush = false>
inline float fast_exp2(float x) {
  return Flush && x < -126 ? 0 : exp2f(x);
}

inline u32 permute_bytes(u32 low, u32 high, u32 selector) {
  u32 result = __byte_perm(low, high, selector);
  for (int i = 0; i < 4; ++i) {
    const u32 byte = 0xffu << 8 * i;
    if (selector >> 4 * i & 8) result = result >> 8 * i & 0x80 ? result | byte : result & ~byte;
  }
  return result;
}

inline u32 mask_and_set(u32 bits, u32 mask, u32 set) { return (bits & mask) | set; }

inline float widen_f16(u16 bits) { return float(bit_cast<_Float16>(bits)); }

inline u32 widen_e4m3_pair(u16 pair) {
  return soft::e4m3_to_f16(pair & 0xff) | soft::e4m3_to_f16(pair >> 8) << 16;
}

namespace emulated {

// Element i of a word.
template <class T>
inline float decode(u32 word, int i) {
  const u32 bits = word >> 8 * sizeof(T) * i;
  if constexpr (is_same<T, bf16>) return bit_cast<float>(bits << 16);
  if constexpr (is_same<T, e4m3>) return widen_f16(soft::e4m3_to_f16(bits & 0xff));
  return widen_f16(is_same<T, e5m2> ? bits << 8 : bits);
}

template <class T>
inline u32 encode(float value) {
  if constexpr (is_same<T, f16>) return bit_cast<u16>(_Float16(value));
  return is_same<T, bf16> ? soft::round_to_bf16(value) : soft::round_to_fp8<T>(value);
}

// Rounding to odd first makes a second rounding, to a narrower format, the only one that counts.
inline float round_to_odd(double value) {
  const float nearest = float(value);
  if (!isfinite(nearest) || nearest == value) return nearest;
  return bit_cast<float>((bit_cast<u32>(nearest) - (fabs(nearest) > fabs(value))) | 1);
}

}  // namespace emulated

template <class T>
inline u32 pack_pair(float first, float second) {
  return emulated::encode<T>(first) | emulated::encode<T>(second) << 8 * sizeof(T);
}

template <class T>
inline u32 fma_pairs(u32 a, u32 b, u32 c) {
  using namespace emulated;
  const auto element = [&](int i) {
    return round_to_odd(fma(decode<T>(a, i), decode<T>(b, i), decode<T>(c, i)));
  };
  return pack_pair<T>(element(0), element(1));
}

inline uint4 load_streaming(const void* global) { return *static_cast<const uint4*>(global); }

inline void copy_async(void* shared, const void* global, int bytes = 16) {
  machine::copy_async(shared, global, bytes);
}

inline void commit_copies() { machine::commit(machine::kCopies); }

template <int Pending = 0>
inline void wait_for_copies() {
  machine::wait(machine::kCopies, Pending);
}

// Kernels run one after another here.
inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}

template <bool Transpose = false, int Count>
inline void load_matrices(u32 (&words)[Count], const void* row) {
  machine::MatrixLoad operands = {row, words, Count, Transpose};
  machine::collective(kAllLanes, machine::load_matrices, &operands);
}

template <class A, class B = A>
__attribute__((noinline)) void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  constexpr int kPerWord = 4 / sizeof(A);
  machine::Product operands;
  operands.c = c;
  operands.per_word = kPerWord;
  for (int i = 0; i < kPerWord; ++i) {
    for (int word = 0; word < 4; ++word) {
      operands.a[word * kPerWord + i] = emulated::decode<A>(a[word], i);
    }
    operands.b[i] = emulated::decode<B>(b0, i);
    operands.b[kPerWord + i] = emulated::decode<B>(b1, i);
  }
  machine::collective(kAllLanes, machine::multiply, &operands);
}

}  // namespace kg
