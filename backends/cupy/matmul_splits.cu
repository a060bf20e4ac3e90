// Adds up the results of the splits of K in a fixed order, which atomic additions would not have.

#include <kernelgauge/kernel.cuh>

using namespace kg;

// `parts` is contiguous: `splits` arrays of out's shape. A team of lanes takes each element.
__global__ void add_splits(const float* parts, int splits, int team, AnyTensor out) {
  const i64 size = out.size();
  i64 index = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(team) - 1);
  const int member = threadIdx.x & (team - 1);
  float sum = 0;
  if (index < size) {
#pragma unroll 4
    for (int split = member; split < splits; split += team) sum += parts[split * size + index];
  }
  sum = warp_reduce(sum, Sum(), team);
  if (index >= size || member != 0) return;
  const i64 column = take_digit(index, out.columns());
  out.store(out.offset(out.locate(index)) + column * out.stride[3], sum);
}
