// Kernels with the mistakes that the emulator has to expose, for test_emulator.py.

#include <kernelgauge/kernel.cuh>

using namespace kg;

enum Fault {
  kNone,
  kMisalignedLoad,
  kMisalignedCopy,
  kMatricesOutside,
  kDivergedShuffle,
  kNoWait,
  kNoBarrier,
  kNoCopy,
};

// Reverses 64 vectors of four floats by way of shared memory.
__global__ void reverse(const float* x, float* out, Fault fault) {
  __shared__ __align__(16) float staged[256];
  const int mine = 4 * threadIdx.x;
  if (fault == kMisalignedLoad) store_vector(out, load_vector<4>(x + 1));
  if (fault == kDivergedShuffle && threadIdx.x < 16) __shfl_xor_sync(kAllLanes, mine, 1);
  if (fault == kMatricesOutside) {
    u32 words[1];
    load_matrices(words, x);
  }
  if (fault != kNoCopy) copy_async(staged + mine, x + mine + (fault == kMisalignedCopy));
  commit_copies();
  if (fault != kNoWait) wait_for_copies();
  if (fault != kNoBarrier) __syncthreads();
  store_vector(out + mine, load_vector<4>(staged + 252 - mine));
}

__global__ void exchange(int* out) {
  const int lane = threadIdx.x;
  const int seen[] = {__shfl_sync(kAllLanes, lane, 3, 8),       __shfl_xor_sync(kAllLanes, lane, 5),
                      __shfl_down_sync(kAllLanes, lane, 2, 16), __shfl_up_sync(kAllLanes, lane, 1),
                      int(__ballot_sync(kAllLanes, lane < 3)),  __syncthreads_count(lane % 4 == 0)};
  memcpy(out + 6 * lane, seen, sizeof seen);
}

__global__ void last_writer(int* out) { *out = blockIdx.x * blockDim.x + threadIdx.x; }
