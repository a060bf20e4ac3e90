// ALiBi's slopes, one thread for each head. The heads past the last power of two, `whole`, take
// the slopes that lie halfway between those of the others.

#include <kernelgauge/kernel.cuh>

using namespace kg;

__global__ void alibi_slopes(Tensor<float> out, int whole, float max_bias) {
  const int head = blockIdx.x * blockDim.x + threadIdx.x;
  if (head >= out.columns()) return;
  const float power = head < whole ? head + 1 : head - whole + 0.5f;
  out(0, 0, 0, head) = exp2f(-max_bias / whole * power);
}
