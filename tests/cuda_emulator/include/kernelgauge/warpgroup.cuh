// The emulator's twin of kernelgauge/warpgroup.cuh. A product reads shared memory only when it is
// waited for, so a tile that is overwritten too early shows.
#pragma once

#include <kernelgauge/ptx.cuh>

namespace kg {

inline u64 describe_tile(const void* start, u32 panel_bytes) {
  machine::require_shared(start, 32, "describe_tile");
  return u64(static_cast<const u8*>(start) - machine::dynamic_shared) | u64(panel_bytes) << 32;
}

inline u64 move_tile(u64 tile, u32 bytes) {
  machine::require_shared(machine::dynamic_shared + u32(tile) + bytes, 32, "move_tile");
  return tile + bytes;
}

inline void publish_to_warpgroups() {}
inline void begin_products() { __syncwarp(); }
inline void commit_products() { machine::commit(machine::kProducts); }

template <int Pending>
inline void wait_for_products() {
  machine::wait(machine::kProducts, Pending);
}

template <int Pieces>
inline void finish_products(float (&)[Pieces][4]) {
  wait_for_products<0>();
}

namespace emulated {

template <class T, bool Transposed, int Depth>
inline void read_row(u64 tile, u32 row, float (&values)[Depth]) {
  for (u32 k = 0; k < Depth; ++k) {
    const u32 within = Transposed ? row / 64 * u32(tile >> 32) + k * 128 + row % 64 * 2
                                  : row * 128 + k * u32(sizeof(T));
    const u32 at = u32(tile) + within;
    values[k] = decode<T>(dynamic_shared<T>()[(at ^ (at >> 7 & 7) << 4) / sizeof(T)].bits, 0);
  }
}

template <class A, class B, bool TransposedA, bool TransposedB, int Pieces, bool Accumulate>
void multiply(const machine::Deferred& work) {
  constexpr int kDepth = 32 / sizeof(A);
  float* c = static_cast<float*>(work.target);
  const int row = threadIdx.x / 32 % 4 * 16 + machine::lane / 4;
  float a[2][kDepth], b[kDepth];
  for (int i = 0; i < 2; ++i) read_row<A, TransposedA>(work.data[0], row + 8 * i, a[i]);
  for (int j = 0; j < 2 * Pieces; ++j) {
    read_row<B, TransposedB>(work.data[1], j / 2 * 8 + machine::lane % 4 * 2 + j % 2, b);
    for (int i = 0; i < 2; ++i) {
      float& element = c[j / 2 * 4 + 2 * i + j % 2];
      double sum = Accumulate ? element : 0;
      for (int k = 0; k < kDepth; ++k) sum += double(a[i][k]) * b[k];
      element = sum;
    }
  }
}

}  // namespace emulated

template <class A, class B, bool TransposedA, bool TransposedB, int Pieces>
inline void warpgroup_mma(float (&c)[Pieces][4], u64 a, u64 b, bool accumulate) {
  const auto run = accumulate ? emulated::multiply<A, B, TransposedA, TransposedB, Pieces, true>
                              : emulated::multiply<A, B, TransposedA, TransposedB, Pieces, false>;
  machine::defer(machine::kProducts, {run, c, {a, b}});
}

}  // namespace kg
