// Copies x to out, 16 KiB to a block, after a chain of `steps` dependent multiply-adds. So its
// time is set by memory, by arithmetic or by both. Blocks past `tiles` copy the first tiles again.

constexpr int kLoadsInFlight = 4;

__global__ void paced_copy(const void* x, void* out, int tiles, int steps, float factor) {
  const long long first = 1LL * (blockIdx.x % tiles) * blockDim.x * kLoadsInFlight + threadIdx.x;
  float4 held[kLoadsInFlight];
#pragma unroll
  for (int i = 0; i < kLoadsInFlight; ++i) {
    held[i] = static_cast<const float4*>(x)[first + i * blockDim.x];
  }
  float chain = threadIdx.x;
#pragma unroll 16
  for (int step = 0; step < steps; ++step) chain = fmaf(chain, factor, 1.0f);
  if (chain < 0.0f) return;  // never, but the compiler cannot know
#pragma unroll
  for (int i = 0; i < kLoadsInFlight; ++i) {
    static_cast<float4*>(out)[first + i * blockDim.x] = held[i];
  }
}
