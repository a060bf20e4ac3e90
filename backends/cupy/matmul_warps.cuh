// The end of a product whose K was dealt out among warps.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

constexpr int kMostTurnWarps = 16;

// Adds up the mma results of the `team` warps from `leader` on, the caller's among them, in a fixed
// order. It calls store(row, column, sum) once for each row of the first `columns` columns. The
// whole block takes part, and its dynamic shared memory is overwritten with every warp's sums.
template <int Down, int Across, class Store>
KG_INLINE void add_up_warps(const float (&sums)[Down][Across][4], int leader, int team, int columns,
                            Store store) {
  constexpr int kRows = 16 * Down;
  const auto of_warp = [&](int warp) {
    return dynamic_shared<float>() + warp * kRows * 8 * Across;
  };
  const int g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
  float* mine = of_warp(threadIdx.x / kWarpSize) + 2 * t * kRows + g;
  __syncthreads();
#pragma unroll
  for (int n = 0; n < Down * Across * 4; ++n) {
    const int i = n / 4 / Across, j = n / 4 % Across, part = n % 4;
    mine[(8 * j + part % 2) * kRows + 16 * i + part / 2 * 8] = sums[i][j][part];
  }
  __syncthreads();
#pragma unroll 1
  for (int at = threadIdx.x - leader * kWarpSize; at < kRows * columns; at += team * kWarpSize) {
    float total = 0;
#pragma unroll
    for (int i = 0; i < kMostTurnWarps; ++i) total += i < team ? of_warp(leader + i)[at] : 0;
    store(u32(at) % kRows, u32(at) / kRows, total);
  }
}

}  // namespace kg
