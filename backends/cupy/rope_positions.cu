// The rotation of rope.cuh by angles that are worked out from positions.
//
// The threads of a block that differ only in their heads need the same angles. They share out the
// accurate sines and cosines among them while their rows are on the way.

#include "rope.cuh"

using namespace kg;

// The frequency of pair d is 2^(d * log2_ratio), over its divisor. The scale comes into effect
// along a ramp, which is 0 at the pair ramp_start.
template <class T, int Width, bool Interleaved>
__global__ void __launch_bounds__(kRopeThreads, 6)
    rope_positions(Tensor<const T> x, Tensor<T> out, Tensor<const i32> positions,
                   Tensor<const float> divisors, int half, float log2_ratio, float scale,
                   float ramp_start, float ramp_slope, float magnitude) {
  __shared__ float2 turns[Width][kRopeThreads];
  Pairs<T, Width, Interleaved> pairs(x, half);
  const int position = positions(0, 0, 0, pairs.position());
  pairs.load(x);

  const int place = threadIdx.z * blockDim.x + threadIdx.x;
#pragma unroll 1
  for (int i = threadIdx.y; i < Width; i += blockDim.y) {
    float2 turn = {};
    if (pairs.turns(i)) {
      const int pair = pairs.number(i);
      const float ramp = __saturatef((pair - ramp_start) * ramp_slope);
      float frequency = exp2f(pair * log2_ratio) * (1 - ramp + ramp * scale);
      if (divisors.data) frequency /= divisors(0, 0, 0, pair);
      const float angle = position * frequency;
      turn = {magnitude * cosf(angle), magnitude * sinf(angle)};
    }
    turns[i][place] = turn;
  }
  __syncthreads();

  Floats<Width> cosines, sines;
  unrolled<Width>([&](int i) {
    const float2 turn = turns[i][place];
    cosines[i] = turn.x;
    sines[i] = turn.y;
  });
  pairs.rotate(cosines, sines);
  pairs.store(out);
}
