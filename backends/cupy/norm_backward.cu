// The gradients of RMSNorm, and with Centred of LayerNorm. With u the normalized row and
// g = dy * weight:  dx = (g - mean(g) - u * mean(g * u)) * inverse,  dweight = sum of dy * u over
// rows,  dbias = sum of dy over rows.
//
// Just enough teams to fill the GPU each take many rows, so x and dy are read once. A thread always
// has the same columns, and sums their parameter gradients as it goes. `add_teams` then adds the
// teams' sums in a fixed order, where atomics would not repeat.

#include "norm_statistics.cuh"

using namespace kg;

// A thread's running sums for its columns. They end up in the team's row of a workspace, and with
// no Vectors they are kept there throughout.
template <int Width, int Vectors>
struct ColumnSums {
  float* home;
  Floats<Width> held[greater(Vectors, 1)] = {};

  KG_INLINE void add(int slot, i64 column, const Floats<Width>& terms, bool is_first) {
    if constexpr (Vectors == 0) {
      held[0] = is_first ? Floats<Width>{} : widened(load_vector<Width>(home + column));
    }
    unrolled<Width>([&](int i) { held[slot][i] += terms[i]; });
    if constexpr (Vectors == 0) save(slot, column);
  }

  KG_INLINE void save(int slot, i64 column) const {
    store_vector(home + column, pack<float>(held[slot].values));
  }
};

// `sums` is [1 + Centred, teams, columns], and there are at least as many rows as teams.
template <class T, int Width, int Vectors, bool Centred>
__global__ void __launch_bounds__(512)
    norm_backward(Tensor<const T> dy, Tensor<const T> x, Tensor<const T> weight, Tensor<T> dx,
                  Tensor<float> sums, float eps, int team_size) {
  using Held = Row<T, Width, Vectors>;
  const Team team(team_size);
  const i64 teams = sums.shape[2];
  const float columns = x.columns();
  ColumnSums<Width, Vectors> dweight{&sums(0, 0, team.number, 0)};
  ColumnSums<Width, Vectors> dbias{&sums(0, 1, team.number, 0)};

  const Share<Width, Vectors> first_share(team, x, team.number);
  const Row<T, Width, 0> weights(first_share, weight);
  Share<Width, Vectors> next_share = first_share;
  Held next_row(next_share, x), next_pull(next_share, dy);
  for (i64 start = 0; start < x.rows(); start += teams) {
    // The next row is on its way while this one waits for its sums.
    const Share<Width, Vectors> share = next_share;
    const Held row = next_row, pull = next_pull;
    next_share = Share<Width, Vectors>(team, x, start + teams + team.number);
    next_row = Held(next_share, x);
    next_pull = Held(next_share, dy);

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
      dweight.add(slot, column, terms, start == 0);
      if constexpr (Centred) dbias.add(slot, column, g, start == 0);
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
  if constexpr (Vectors > 0) {
    first_share.each([&](int slot, i64 column) {
      dweight.save(slot, column);
      if constexpr (Centred) dbias.save(slot, column);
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
