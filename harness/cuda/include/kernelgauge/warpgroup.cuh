// Hopper's wgmma: asynchronous matrix products by a warpgroup, which is four aligned warps.
// It is the part of ptx.cuh that only sm_90 has, and the emulator replaces it too.
#pragma once

#include <kernelgauge/ptx.cuh>

namespace kg {

// A tile in dynamic shared memory, as 128-byte lines whose 16-byte chunk c lies at c ^ (line % 8).
// It starts on a multiple of 1024 bytes, plus 32 for each step along a line. A transposed tile has
// a line for each k, in panels of 64 rows that lie `panel_bytes` apart.
KG_INLINE u64 describe_tile(const void* start, u32 panel_bytes) {
  constexpr u64 kEightLines = 1024, kSwizzle128 = 1;
  const u32 low = (shared_address(start) & 0x3ffff) >> 4 | panel_bytes >> 4 << 16;
  return low | kEightLines >> 4 << 32 | kSwizzle128 << 62;
}

// The same tile, starting `bytes` further on. It is cheaper than describing it again.
KG_INLINE u64 move_tile(u64 tile, u32 bytes) { return tile + bytes / 16; }

// Each thread that wrote a tile calls this before the barrier that precedes the products.
KG_INLINE void publish_to_warpgroups() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

KG_INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

KG_INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for all but the newest Pending groups, after which their tiles may be overwritten.
template <int Pending>
KG_INLINE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// Waits for every product, and keeps the compiler from reading `c` any earlier.
template <int Pieces>
KG_INLINE void finish_products(float (&c)[Pieces][4]) {
  wait_for_products<0>();
#pragma unroll
  for (int i = 0; i < Pieces * 4; ++i) asm volatile("" : "+f"(c[i / 4][i % 4])::"memory");
}

// clang-format off
#define KG_FIRST_64 \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define KG_SECOND_64 \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define KG_SUMS_4(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define KG_SUMS_16(i) KG_SUMS_4(i), KG_SUMS_4(i + 1), KG_SUMS_4(i + 2), KG_SUMS_4(i + 3)
#define KG_SUMS_64(i) KG_SUMS_16(i), KG_SUMS_16(i + 4), KG_SUMS_16(i + 8), KG_SUMS_16(i + 12)
#define KG_WGMMA(pieces, shape, left, right, flag, operands, ...)                              \
  if constexpr (Pieces == pieces && is_same<A, left> && is_same<B, right>) {                   \
    asm volatile("{.reg .pred p; setp.ne.b32 p, " flag ", 0; "                                 \
                 "wgmma.mma_async.sync.aligned." #shape ".f32." #left "." #right operands ";}" \
                 : __VA_ARGS__                                                                 \
                 : "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(TransposedA)),                \
                   "n"(int(TransposedB)));                                                     \
  }
#define KG_WGMMA_16_BIT(T)                                                                     \
  KG_WGMMA(16, m64n128k16, T, T, "%66", " {" KG_FIRST_64 "}, %64, %65, p, 1, 1, %67, %68",     \
           KG_SUMS_64(0))                                                                      \
  KG_WGMMA(32, m64n256k16, T, T, "%130",                                                       \
           " {" KG_FIRST_64 ", " KG_SECOND_64 "}, %128, %129, p, 1, 1, %131, %132",            \
           KG_SUMS_64(0), KG_SUMS_64(16))
#define KG_WGMMA_FP8(left, right)                                                              \
  KG_WGMMA(16, m64n128k32, left, right, "%66", " {" KG_FIRST_64 "}, %64, %65, p, 1, 1",        \
           KG_SUMS_64(0))
// clang-format on

// Starts c[64 x 8 Pieces] = a @ b.T, plus c if `accumulate`, over 32 bytes of K. Warp w of the
// group has rows 16w to 16w + 15, and each piece of 8 columns is laid out as mma's c is.
template <class A, class B, bool TransposedA, bool TransposedB, int Pieces>
KG_INLINE void warpgroup_mma(float (&c)[Pieces][4], u64 a, u64 b, bool accumulate) {
  static_assert(sizeof(A) == 2 ? is_same<A, B> && (Pieces == 16 || Pieces == 32)
                               : Pieces == 16 && !TransposedA && !TransposedB,
                "128 or 256 columns of one 16-bit type, or 128 of fp8 that is not transposed");
  KG_WGMMA_16_BIT(f16)
  KG_WGMMA_16_BIT(bf16)
  KG_WGMMA_FP8(e4m3, e4m3)
  KG_WGMMA_FP8(e4m3, e5m2)
  KG_WGMMA_FP8(e5m2, e4m3)
  KG_WGMMA_FP8(e5m2, e5m2)
}

}  // namespace kg
