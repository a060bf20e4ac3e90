// The gradients of RMSNorm, and with Centred of LayerNorm. With u the normalized row and
// g = dy * weight:  dx = (g - mean(g) - u * mean(g * u)) * inverse,  dweight = sum of dy * u over
// rows,  dbias = sum of dy over rows.
//
// Just enough teams to fill the GPU each take many rows. A thread always has the same columns, and
// sums their parameter gradients as it goes. `add_teams` then adds the teams' sums in a fixed
// order, where atomics would not repeat.
//
// The kernel here takes rows of any length and layout, and reads them again for each pass.
// norm_backward_staged.cu reads the usual ones once.

#include "norm_statistics.cuh"

using namespace kg;

template <int Width>
KG_INLINE void accumulate(float* sums, const Floats<Width>& terms, bool is_first) {
  Floats<Width> total = is_first ? Floats<Width>{} : widened(load_vector<Width>(sums));
  unrolled<Width>([&](int i) { total[i] += terms[i]; });
  store_vector(sums, pack<float>(total.values));
}

// `sums` is [1 + Centred, teams, columns], and there are at least as many rows as teams.
template <class T, int Width, bool Centred>
__global__ void __launch_bounds__(512)
    norm_backward(Tensor<const T> dy, Tensor<const T> x, Tensor<const T> weight, Tensor<T> dx,
                  Tensor<float> sums, float eps, int team_size) {
  const Team team(team_size);
  const float columns = x.columns();
  for (i64 start = 0; start < x.rows(); start += sums.shape[2]) {
    const Share<Width, 0> share(team, x, start + team.number);
    const Row<T, Width, 0> row(share, x), pull(share, dy), weights(share, weight);

    const Statistics statistics = measure<Centred>(team, share, row, columns, eps);
    float level = 0, along = 0;
    share.each([&](int slot, i64 column) {
      const Floats<Width> g = pull(slot, column), w = weights(slot, column);
      Floats<Width> terms = row(slot, column);
      unrolled<Width>([&](int i) {
        terms[i] = statistics.normalized(terms[i]) * g[i];
        along += terms[i] * w[i];
        level += g[i] * w[i];
      });
      accumulate(&sums(0, 0, team.number, 0) + column, terms, start == 0);
      if constexpr (Centred) accumulate(&sums(0, 1, team.number, 0) + column, g, start == 0);
    });
    along = team.sum(along) / columns;
    level = Centred ? team.sum(level) / columns : 0.0f;

    share.each([&](int slot, i64 column) {
      const Floats<Width> g = pull(slot, column), w = weights(slot, column);
      Floats<Width> values = row(slot, column);
      unrolled<Width>([&](int i) {
        const float unit = statistics.normalized(values[i]);
        values[i] = (g[i] * w[i] - level - unit * along) * statistics.inverse;
      });
      share.store(dx, column, values);
    });
  }
}

// A block of at least eight warps sums eight columns: the narrowest strip that wastes no bytes of
// a memory sector. The grid's second axis chooses between the two gradients.
constexpr int kStrip = 8;

template <class T>
__global__ void add_teams(Tensor<const float> sums, Tensor<T> dweight, Tensor<T> dbias) {
  __shared__ float parts[1024];
  const i64 first = i64(blockIdx.x) * kStrip, column = first + threadIdx.x % kStrip;
  const int lanes = blockDim.x / kStrip;
  float sum = 0;
  if (column < sums.columns()) {
#pragma unroll 8
    for (i64 team = threadIdx.x / kStrip; team < sums.shape[2]; team += lanes)
      sum += sums(0, blockIdx.y, team, column);
  }
  parts[threadIdx.x] = sum;
  __syncthreads();

  const int warp = threadIdx.x / kWarpSize, lane = threadIdx.x % kWarpSize;
  if (warp >= kStrip || first + warp >= sums.columns()) return;
  sum = 0;
  for (int part = lane; part < lanes; part += kWarpSize) sum += parts[part * kStrip + warp];
  sum = warp_reduce(sum, Sum());
  T& target = blockIdx.y == 0 ? dweight(0, 0, 0, first + warp) : dbias(0, 0, 0, first + warp);
  if (lane == 0) target = from_float<T>(sum);
}
