// Reductions in a fixed order, so that they repeat bit for bit. Every thread gets the result.
#pragma once

#include <kernelgauge/types.cuh>

namespace kg {

struct Sum {
  template <class T>
  KG_INLINE T operator()(T a, T b) const {
    return a + b;
  }
};

// Like fmaxf, it passes over NaN.
struct Max {
  KG_INLINE float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Over each aligned group of `lanes`, a power of two. All 32 lanes must call it.
template <class T, class Combine>
KG_INLINE T warp_reduce(T value, Combine combine, int lanes = kWarpSize) {
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    if (distance < lanes) value = combine(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
}

// Over a one-axis block of whole warps. All its threads must call it.
template <class T, class Combine>
KG_INLINE T block_reduce(T value, Combine combine) {
  __shared__ T partials[kWarpSize];
  value = warp_reduce(value, combine);
  const int warps = blockDim.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  if (warps == 1) return value;
  __syncthreads();  // an earlier call may still be reading
  if (lane == 0) partials[threadIdx.x / kWarpSize] = value;
  __syncthreads();
  // Four lanes share the partial results, as there is no neutral value to pad a full warp with.
  const int lanes = warps >= 4 ? 4 : 2;
  value = partials[lane % lanes];
  for (int i = lane % lanes + lanes; i < warps; i += lanes) value = combine(value, partials[i]);
  return warp_reduce(value, combine, lanes);
}

}  // namespace kg
