// RoPE's tables from positions, one thread for each angle. All the heads share an angle, so the
// accurate sine and cosine are computed once here and not in the rotation, which rope.cu does.

#include <kernelgauge/kernel.cuh>

using namespace kg;

// The frequency of pair d is 2^(d * log2_ratio), over its divisor. The scale comes into effect
// along a ramp, which is 0 at the pair ramp_start.
__global__ void rope_tables(Tensor<const i32> positions, Tensor<const float> divisors,
                            Tensor<float> cos, Tensor<float> sin, float log2_ratio, float scale,
                            float ramp_start, float ramp_slope, float magnitude) {
  i64 token = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 pair = take_digit(token, cos.columns());
  if (token >= positions.columns()) return;

  const float ramp = __saturatef((pair - ramp_start) * ramp_slope);
  float frequency = exp2f(pair * log2_ratio) * (1 - ramp + ramp * scale);
  if (divisors.data) frequency /= divisors(0, 0, 0, pair);
  const float angle = positions(0, 0, 0, token) * frequency;
  cos(0, 0, token, pair) = magnitude * cosf(angle);
  sin(0, 0, token, pair) = magnitude * sinf(angle);
}
