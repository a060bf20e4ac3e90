// Element types, named as the dtypes are, and the few standard tools that NVRTC lacks.
// cuda_fp16.h and its kin are left out: they take longer to compile than most kernels.
#pragma once

#define KG_INLINE __device__ __forceinline__

namespace kg {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i32 = int;
using i64 = long long;
using f32 = float;

// These only store. Arithmetic is in float, through convert.cuh.
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};
struct e4m3 {
  u8 bits;
};
struct e5m2 {
  u8 bits;
};

constexpr int kWarpSize = 32;
constexpr u32 kAllLanes = 0xffffffffu;
constexpr float kLog2E = 1.4426950408889634f;
constexpr float kLn2 = 0.6931471805599453f;

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <bool Condition, class Then, class Else>
struct Choice {
  using Type = Then;
};
template <class Then, class Else>
struct Choice<false, Then, Else> {
  using Type = Else;
};
template <bool Condition, class Then, class Else>
using Choose = typename Choice<Condition, Then, Else>::Type;

// arguments.py has the same order.
enum class DType : i64 { kF32, kF16, kBf16, kE4m3, kE5m2, kI32, kU8, kBool, kOther };

template <class T>
constexpr DType dtype_of = is_same<T, f32>    ? DType::kF32
                           : is_same<T, f16>  ? DType::kF16
                           : is_same<T, bf16> ? DType::kBf16
                           : is_same<T, e4m3> ? DType::kE4m3
                           : is_same<T, e5m2> ? DType::kE5m2
                           : is_same<T, i32>  ? DType::kI32
                           : is_same<T, u8>   ? DType::kU8
                           : is_same<T, bool> ? DType::kBool
                                              : DType::kOther;
template <class T>
constexpr DType dtype_of<const T> = dtype_of<T>;

template <class To, class From>
KG_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From), "bit_cast keeps the size");
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class A, class B>
__host__ __device__ constexpr auto ceil_div(A count, B size) {
  return (count + size - 1) / size;
}

// Unlike min and max, these take mixed integer types and work in constant expressions.
template <class A, class B>
__host__ __device__ constexpr auto lesser(A a, B b) {
  return a < b ? a : b;
}
template <class A, class B>
__host__ __device__ constexpr auto greater(A a, B b) {
  return a < b ? b : a;
}

KG_INLINE float infinity() { return bit_cast<float>(0x7f800000u); }
KG_INLINE float quiet_nan() { return bit_cast<float>(0x7fffffffu); }

}  // namespace kg
