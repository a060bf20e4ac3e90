// The end of a product whose K was dealt out among a block's warps.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

constexpr int kMostTurnWarps = 16;

// Adds up every warp's mma results in a fixed order, and calls store(row, column, sum) once for
// each. Warp w may use the `warp_bytes` of dynamic shared memory that start at w * warp_bytes.
template <int Down, int Across, class Store>
KG_INLINE void add_up_warps(const float (&sums)[Down][Across][4], int warp_bytes, Store store) {
  constexpr int kRows = 16 * Down;
  const auto of_warp = [&](int warp) {
    return reinterpret_cast<float*>(dynamic_shared() + warp * warp_bytes);
  };
  const int g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
  float* mine = of_warp(threadIdx.x / kWarpSize) + 2 * t * kRows + g;
#pragma unroll
  for (int n = 0; n < Down * Across * 4; ++n) {
    const int i = n / 4 / Across, j = n / 4 % Across, part = n % 4;
    mine[(8 * j + part % 2) * kRows + 16 * i + part / 2 * 8] = sums[i][j][part];
  }
  __syncthreads();
  for (int at = threadIdx.x; at < kRows * 8 * Across; at += blockDim.x) {
    float total = 0;
    for (int warp = 0; warp < blockDim.x / kWarpSize; ++warp) total += of_warp(warp)[at];
    store(at % kRows, at / kRows, total);
  }
}

}  // namespace kg
