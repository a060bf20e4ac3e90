// The timer's own kernels: a pause, and work that saturates memory or the f32 units.

constexpr int kLoadsInFlight = 4;
constexpr int kChains = 8;

// Keeps the stream busy while the host queues work behind it. It always ends by itself.
__global__ void hold_up(unsigned nanoseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

// Each block reads one contiguous tile of `source`. With `copies` it writes the tile too. Without,
// a store that the compiler cannot rule out keeps the loads alive.
__global__ void stream(const void* source, void* destination, bool copies) {
  const long long first = 1LL * blockIdx.x * blockDim.x * kLoadsInFlight + threadIdx.x;
  uint4 held[kLoadsInFlight];
  unsigned digest = 0;
#pragma unroll
  for (int i = 0; i < kLoadsInFlight; ++i) {
    held[i] = static_cast<const uint4*>(source)[first + i * blockDim.x];
    digest ^= held[i].x ^ held[i].y ^ held[i].z ^ held[i].w;
  }
  if (!copies && digest != 0x9e3779b9u) return;
#pragma unroll
  for (int i = 0; i < kLoadsInFlight; ++i) {
    static_cast<uint4*>(destination)[first + i * blockDim.x] = held[i];
  }
}

// Independent chains of fused multiply-adds, `steps` long each.
__global__ void multiply_add(float* sink, float factor, int steps) {
  float chains[kChains];
#pragma unroll
  for (int i = 0; i < kChains; ++i) chains[i] = threadIdx.x + i;
#pragma unroll 32
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int i = 0; i < kChains; ++i) chains[i] = fmaf(chains[i], factor, 1.0f);
  }
  float total = 0.0f;
#pragma unroll
  for (int i = 0; i < kChains; ++i) total += chains[i];
  if (total < 0.0f) *sink = total;
}
