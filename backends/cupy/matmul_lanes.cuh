// How the lanes of matmul_stream.cuh hand their blocks to the tensor cores. Those pair elements by
// lane and register, so any order of K will do, since the vectors are loaded in the same one.
#pragma once

#include "matmul_weights.cuh"

namespace kg {

// The products of a lane's blocks with up to 8 * Groups vectors.
template <class Weights, class T, int Groups>
struct ScaledWeights {
  // A lane that has no vector keeps its zeros.
  Vector<T> loaded[2][Groups] = {};
  float sums[1][Groups][4] = {};

  // `eights` is the block's part of the first vector, and `apart` the bytes to the next.
  KG_INLINE void add(const Weights& upper, const Weights& lower, const u8* eights, int apart,
                     int count) {
    const int g = threadIdx.x % kWarpSize / 4;
#pragma unroll
    for (int first = 0; first < Weights::kSize; first += 4) {
      const Vector<T, 4> above = upper.template halves<T>(first);
      const Vector<T, 4> below = lower.template halves<T>(first);
      const u32 a[4] = {above.words[0], below.words[0], above.words[1], below.words[1]};
#pragma unroll
      for (int j = 0; j < Groups; ++j) {
        Vector<T>& b = loaded[first / 8 % 2][j];
        if (first % 8 == 0 && 8 * j + g < count) {
          b = load_vector<8>(reinterpret_cast<const T*>(eights + (8 * j + g) * apart) + first);
        }
        mma<T>(sums[0][j], a, b.words[first % 8 / 2], b.words[first % 8 / 2 + 1]);
      }
    }
  }

  KG_INLINE void finish() {}
};

// The same for two f16 vectors, which leave columns to spare. Lane t of a row puts its part of the
// vectors in columns 2t and 2t + 1 alone. It then gets back the sums of its own block, and scales
// those and not every weight.
template <class Weights>
struct ScaledSums {
  Vector<f16> loaded[2] = {};
  float sums[1][1][4] = {};

  KG_INLINE void add(const Weights& upper, const Weights& lower, const u8* eights, int apart,
                     int count) {
    const int g = threadIdx.x % kWarpSize / 4;
    const bool has_vector = g / 2 == threadIdx.x % 4 && g % 2 < count;
    float block[4] = {};
#pragma unroll
    for (int first = 0; first < Weights::kSize; first += 4) {
      const Vector<f16, 4> above = upper.levels(first), below = lower.levels(first);
      const u32 a[4] = {above.words[0], below.words[0], above.words[1], below.words[1]};
      Vector<f16>& b = loaded[first / 8 % 2];
      if (first % 8 == 0 && has_vector) {
        b = load_vector<8>(reinterpret_cast<const f16*>(eights + g % 2 * apart) + first);
      }
      mma<f16>(block, a, b.words[first % 8 / 2], b.words[first % 8 / 2 + 1]);
    }
    const float scales[2] = {upper.scale(), lower.scale()};
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[0][0][i] += block[i] * scales[i / 2];
  }

  KG_INLINE void finish() {
#pragma unroll
    for (float& sum : sums[0][0]) sum = warp_reduce(sum, Sum(), 4) * Weights::kLevelUnit;
  }
};

}  // namespace kg
