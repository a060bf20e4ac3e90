// All inline PTX. The CPU emulator replaces this one header, so a kernel with `asm` of its own
// cannot run there. In a word that packs several values, the first is in the lowest bits.
#pragma once

#include <kernelgauge/soft_float.cuh>
#include <kernelgauge/types.cuh>

namespace kg {

// The memory that `launch(..., shared=bytes)` asked for.
template <class T = u8>
KG_INLINE T* dynamic_shared() {
  extern __shared__ __align__(1024) u8 kg_dynamic_shared[];
  return reinterpret_cast<T*>(kg_dynamic_shared);
}

KG_INLINE u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

// Arithmetic ------------------------------------------------------------------------------------

// 2^x within 2 ULP. With Flush, a subnormal result is zero and it is one instruction, not four.
template <bool Flush = false>
KG_INLINE float fast_exp2(float x) {
  float y;
  if constexpr (Flush) {
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  } else {
    asm("ex2.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
  }
  return y;
}

// Byte i of the result is byte (nibble i of the selector) of {high, low}. A nibble's top bit asks
// for that byte's sign, repeated, which __byte_perm cannot do.
KG_INLINE u32 permute_bytes(u32 low, u32 high, u32 selector) {
  u32 result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
}

// (bits & mask) | set, in one instruction even when both are constants.
KG_INLINE u32 mask_and_set(u32 bits, u32 mask, u32 set) {
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(bits), "r"(mask), "r"(set));
  return result;
}

// a * b + c on pairs of f16, or from sm_80 of bf16, with one rounding.
template <class T>
KG_INLINE u32 fma_pairs(u32 a, u32 b, u32 c) {
  static_assert(is_same<T, f16> || (is_same<T, bf16> && __CUDA_ARCH__ >= 800), "bf16 needs sm_80");
  u32 d;
  if constexpr (is_same<T, f16>) {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(d) : "r"(a), "r"(b), "r"(c));
  } else {
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(d) : "r"(a), "r"(b), "r"(c));
  }
  return d;
}

// Conversions; convert.cuh has the convenient forms ----------------------------------------------

KG_INLINE float widen_f16(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Two e4m3 values to two f16 values.
KG_INLINE u32 widen_e4m3_pair(u16 pair) {
#if __CUDA_ARCH__ >= 890
  u32 halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
  return halves;
#else
  return soft::e4m3_to_f16(pair & 0xff) | soft::e4m3_to_f16(pair >> 8) << 16;
#endif
}

// Two floats, rounded to nearest as f16, bf16, e4m3 or e5m2. The fp8 formats saturate.
template <class T>
KG_INLINE u32 pack_pair(float first, float second) {
  u32 pair;
  if constexpr (is_same<T, f16> && __CUDA_ARCH__ >= 800) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else if constexpr (is_same<T, f16>) {
    asm("{.reg .b16 a, b; cvt.rn.f16.f32 a, %1; cvt.rn.f16.f32 b, %2; mov.b32 %0, {a, b};}"
        : "=r"(pair)
        : "f"(first), "f"(second));
  } else if constexpr (is_same<T, bf16> && __CUDA_ARCH__ >= 800) {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else if constexpr (is_same<T, bf16>) {
    pair = soft::round_to_bf16(first) | soft::round_to_bf16(second) << 16;
  } else if constexpr (__CUDA_ARCH__ >= 890) {
    u16 bytes;
    if constexpr (is_same<T, e4m3>) {
      asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(bytes) : "f"(first), "f"(second));
    } else {
      asm("cvt.rn.satfinite.e5m2x2.f32 %0, %2, %1;" : "=h"(bytes) : "f"(first), "f"(second));
    }
    pair = bytes;
  } else {
    pair = soft::round_to_fp8<T>(first) | soft::round_to_fp8<T>(second) << 8;
  }
  return pair;
}

// Copies ----------------------------------------------------------------------------------------

// 16 aligned bytes that will not be read again, so they need not displace others from L1.
KG_INLINE uint4 load_streaming(const void* global) {
  uint4 v;
  asm volatile("ld.global.nc.L1::no_allocate.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(global));
  return v;
}

// Starts copying 16 aligned bytes to shared memory. Only the first `bytes` are read, and the rest
// become zero. Before sm_80 the copy is done on return.
KG_INLINE void copy_async(void* shared, const void* global, int bytes = 16) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
               :
               : "r"(shared_address(shared)), "l"(global), "r"(bytes)
               : "memory");
#else
  *static_cast<uint4*>(shared) = bytes == 16 ? *static_cast<const uint4*>(global) : uint4{};
  if (bytes == 16) return;
#pragma unroll 1
  for (int i = 0; i < bytes; ++i) static_cast<u8*>(shared)[i] = static_cast<const u8*>(global)[i];
#endif
}

// Closes this thread's group of copies. An empty group counts too.
KG_INLINE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's newest Pending groups. Other threads need a barrier as well.
template <int Pending = 0>
KG_INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Early launches, from sm_90 ---------------------------------------------------------------------

// Once every block has called this or ended, a next kernel launched with `early=True` may start.
KG_INLINE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the previous kernel has ended and its writes can be read. A kernel that is launched
// early must call this before it touches global memory. After an ordinary launch it does nothing.
KG_INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Tensor cores; below, g = lane / 4 and t = lane % 4 ---------------------------------------------

// Loads Count (1, 2 or 4) 8x8 matrices of 16-bit elements from shared memory. Lane 8m + r gives
// the aligned address of row r of matrix m. Word m receives row g, columns 2t and 2t + 1, or with
// Transpose, column g, rows 2t and 2t + 1.
template <bool Transpose = false, int Count>
KG_INLINE void load_matrices(u32 (&words)[Count], const void* row) {
  static_assert(Count == 1 || Count == 2 || Count == 4, "ldmatrix loads 1, 2 or 4 matrices");
  const u32 address = shared_address(row);
#define KG_LDMATRIX(count, operands, ...)                                                        \
  if constexpr (Count == count && Transpose) {                                                   \
    asm volatile("ldmatrix.sync.aligned.m8n8.x" #count ".trans.shared.b16 " operands:__VA_ARGS__ \
                 : "r"(address)                                                                  \
                 : "memory");                                                                    \
  } else if constexpr (Count == count) {                                                         \
    asm volatile("ldmatrix.sync.aligned.m8n8.x" #count ".shared.b16 " operands:__VA_ARGS__       \
                 : "r"(address)                                                                  \
                 : "memory");                                                                    \
  }
  KG_LDMATRIX(1, "{%0}, [%1];", "=r"(words[0]))
  KG_LDMATRIX(2, "{%0, %1}, [%2];", "=r"(words[0]), "=r"(words[1]))
  KG_LDMATRIX(4, "{%0, %1, %2, %3}, [%4];", "=r"(words[0]), "=r"(words[1]), "=r"(words[2]),
              "=r"(words[3]))
#undef KG_LDMATRIX
}

// c[16x8] += a[16xK] @ b[Kx8], by a whole warp. A row of a or a column of b is 8 words: K is 16
// for f16 and bf16 (sm_80), and 32 for e4m3 and e5m2 (sm_89).
//   a = {row g word t, row g + 8 word t, row g word t + 4, row g + 8 word t + 4}
//   b0, b1 = column g word t, column g word t + 4
//   c = {(g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)}
template <class A, class B = A>
KG_INLINE void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  static_assert(is_same<A, f16> || __CUDA_ARCH__ >= (sizeof(A) == 1 ? 890 : 800),
                "this GPU has no such mma; call cuda.require first");
#define KG_MMA(shape, left, right)                                                 \
  if constexpr (is_same<A, left> && is_same<B, right>) {                           \
    asm volatile("mma.sync.aligned." #shape ".row.col.f32." #left "." #right       \
                 ".f32 "                                                           \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                  \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));  \
  }
  static_assert(is_same<A, B> || (sizeof(A) == 1 && sizeof(B) == 1), "only fp8 formats mix");
#if __CUDA_ARCH__ >= 800
  KG_MMA(m16n8k16, f16, f16)
  KG_MMA(m16n8k16, bf16, bf16)
  KG_MMA(m16n8k32, e4m3, e4m3)
  KG_MMA(m16n8k32, e4m3, e5m2)
  KG_MMA(m16n8k32, e5m2, e4m3)
  KG_MMA(m16n8k32, e5m2, e5m2)
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(half ? b1 : b0));
  }
#endif
#undef KG_MMA
}

}  // namespace kg
