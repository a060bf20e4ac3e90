// CUDA's keywords, vector types and built-in functions for g++. It includes no system header,
// which keeps a kernel's compilation short. Add a function here when a kernel needs it.
#pragma once

#include "machine.h"

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so they can share it. entry.h finds it and the machine poisons it.
#define __shared__ static
#define __builtin_assume(condition)

using size_t = decltype(sizeof 0);
constexpr int warpSize = 32;

#define VECTOR_TYPES(name, T)                                \
  struct alignas(2 * sizeof(T)) name##2 {                    \
    T x, y;                                                  \
  };                                                         \
  struct alignas(4 * sizeof(T)) name##4 {                    \
    T x, y, z, w;                                            \
  };                                                         \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTOR_TYPES(float, float)
VECTOR_TYPES(int, int)
VECTOR_TYPES(uint, unsigned)
VECTOR_TYPES(ushort, unsigned short)
VECTOR_TYPES(char, signed char)
VECTOR_TYPES(uchar, unsigned char)
#undef VECTOR_TYPES

extern "C" {
#pragma GCC visibility push(default)
void* memcpy(void*, const void*, size_t);
void* memset(void*, int, size_t);
int printf(const char*, ...);
float expf(float), exp2f(float), expm1f(float), logf(float), log2f(float), log1pf(float);
float sinf(float), cosf(float), tanhf(float), erff(float), erfcf(float), sqrtf(float);
float fabsf(float), floorf(float), ceilf(float), truncf(float), rintf(float), roundf(float);
float nearbyintf(float), powf(float, float), copysignf(float, float), fmodf(float, float);
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int), frexpf(float, int*);
int ilogbf(float);
double exp(double), log(double), sqrt(double), fabs(double), pow(double, double);
double fma(double, double, double), fmax(double, double), expm1(double), log1p(double);
#pragma GCC visibility pop
}

inline float fmaxf(float a, float b) { return a > b || b != b ? a : b; }
inline float fminf(float a, float b) { return a < b || b != b ? a : b; }
inline float rsqrtf(float x) { return float(1 / sqrt(x)); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline bool signbit(double x) { return __builtin_signbit(x); }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}
template <class T>
T abs(T x) {
  return x < 0 ? -x : x;
}
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }

// Keeps a result from being fused into the next operation.
inline float rounded(float x) {
  asm("" : "+x"(x));
  return x;
}
inline float __fadd_rn(float a, float b) { return rounded(rounded(a) + rounded(b)); }
inline float __fsub_rn(float a, float b) { return __fadd_rn(a, -b); }
inline float __fmul_rn(float a, float b) { return rounded(a * b); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fdividef(float a, float b) {
  return fabsf(b) > 0x1p126f ? a * 0 * copysignf(1, b) : a / b;
}
inline float __expf(float x) { return exp2f(x * 1.4426950408889634f); }
inline float __logf(float x) { return log2f(x) * 0.6931471805599453f; }
inline float __log2f(float x) { return log2f(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float2int_rz(float x) {
  return x != x ? 0 : int(max(min(double(x), 2147483647.0), -2147483648.0));
}
inline int __float2int_rn(float x) { return __float2int_rz(rintf(x)); }
inline int __float2int_rd(float x) { return __float2int_rz(floorf(x)); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (1ull * high << 32 | low) >> shift % 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) {
    result |= ((1ull * high << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  }
  return result;
}
inline int __dp4a(int a, int b, int c) {
  for (int i = 0; i < 32; i += 8) c += (signed char)(a >> i) * (signed char)(b >> i);
  return c;
}

template <class T>
T __ldg(const T* pointer) {
  return *pointer;
}
template <class T>
T __ldcs(const T* pointer) {
  return *pointer;
}
template <class T>
T __ldcg(const T* pointer) {
  return *pointer;
}
template <class T>
void __stcs(T* pointer, T value) {
  *pointer = value;
}

// Fibers switch only where they wait, so every access is atomic.
template <class T, class U>
T atomicExch(T* pointer, U value) {
  const T old = *pointer;
  *pointer = value;
  return old;
}
template <class T, class U>
T atomicAdd(T* pointer, U value) {
  return atomicExch(pointer, *pointer + T(value));
}
template <class T, class U>
T atomicMax(T* pointer, U value) {
  return atomicExch(pointer, max(*pointer, T(value)));
}
template <class T, class U>
T atomicMin(T* pointer, U value) {
  return atomicExch(pointer, min(*pointer, T(value)));
}
template <class T, class U>
T atomicOr(T* pointer, U value) {
  return atomicExch(pointer, *pointer | T(value));
}
template <class T>
T atomicCAS(T* pointer, T expected, T value) {
  return atomicExch(pointer, *pointer == expected ? value : *pointer);
}
inline unsigned atomicInc(unsigned* pointer, unsigned limit) {
  return atomicExch(pointer, *pointer >= limit ? 0 : *pointer + 1);
}

inline void __trap() { machine::fail("__trap"); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __syncthreads() { machine::barrier(false); }
inline int __syncthreads_count(int vote) { return machine::barrier(vote); }
inline int __syncthreads_or(int vote) { return machine::barrier(vote) != 0; }
inline int __syncthreads_and(int vote) { return machine::barrier(!vote) == 0; }
inline void __syncwarp(unsigned mask = ~0u) { machine::collective(mask, nullptr, nullptr); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  machine::Ballot operands = {vote != 0, 0};
  machine::collective(mask, machine::ballot, &operands);
  return operands.result;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  machine::Shuffle operands = {0, 0, (machine::lane & -width) | (source & (width - 1))};
  memcpy(&operands.value, &value, sizeof value);
  machine::collective(mask, machine::shuffle, &operands);
  memcpy(&value, &operands.result, sizeof value);
  return value;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  const int source = machine::lane ^ flip;
  return __shfl_sync(mask, value, source > (machine::lane | (width - 1)) ? machine::lane : source);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = machine::lane;
  return __shfl_sync(mask, value, lane % width + int(delta) < width ? lane + delta : lane);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = machine::lane;
  return __shfl_sync(mask, value, lane % width >= int(delta) ? lane - delta : lane);
}
