// The norms' gradients, as in norm_backward.cu, for aligned rows that a team's registers can hold.
//
// A thread always has the same columns, so its weights and its sums over rows stay in registers.
// That leaves room for few threads, too few to hide the memory's latency. So each one copies its
// share of the next Stages rows to slots of its own in shared memory, which takes no barrier.
// Past the last row or column the slots are filled with zeros, which add nothing to any sum.

#include "row_team.cuh"

using namespace kg;

// Sums up to four values across a team of up to 16 warps, with one barrier. Calls take turns at two
// buffers: whoever writes to one again has passed a barrier that all reached after reading it.
struct TeamSums {
  int size, turn = 0;

  template <int N>
  KG_INLINE Floats<N> operator()(Floats<N> values) {
    __shared__ float partials[2][4][16];
    if (size < kWarpSize) {
      unrolled<N>([&](int i) { values[i] = warp_reduce(values[i], Sum(), size); });
      return values;
    }
    unrolled<N>([&](int i) { values[i] = warp_reduce(values[i], Sum()); });
    if (size == kWarpSize) return values;

    const int lane = threadIdx.x % kWarpSize, warps = size / kWarpSize;
    turn ^= 1;
    unrolled<N>([&](int i) {
      if (lane == 0) partials[turn][i][threadIdx.x / kWarpSize] = values[i];
    });
    __syncthreads();
    // Eight lanes finish each value, side by side.
    const float* parts = partials[turn][lane / 8 % N];
    const int low = lane % 8, high = low + 8;
    const float pair = (low < warps ? parts[low] : 0.0f) + (high < warps ? parts[high] : 0.0f);
    const float sum = warp_reduce(pair, Sum(), 8);
    unrolled<N>([&](int i) { values[i] = N == 1 ? sum : __shfl_sync(kAllLanes, sum, 8 * i); });
    return values;
  }
};

// Adds up the sums of a block's teams, in their order, through shared memory that is free by now.
template <int Width, int Vectors>
KG_INLINE void save_block_sums(const Team& team, const Floats<Width> (&sums)[Vectors], int columns,
                               float* target) {
  float* parts = dynamic_shared<float>();
  const int span = team.size * Vectors * Width, teams = blockDim.x / team.size;
  float* mine = parts + threadIdx.x / team.size * span + team.member * Width;
  __syncthreads();
  unrolled<Vectors>(
      [&](int v) { store_vector(mine + v * team.size * Width, pack<float>(sums[v].values)); });
  __syncthreads();
  for (int column = threadIdx.x; column < columns; column += blockDim.x) {
    float sum = parts[column];
#pragma unroll 1
    for (int other = 1; other < teams; ++other) sum += parts[other * span + column];
    target[column] = sum;
  }
}

// `sums` is [1 + Centred, blocks, columns]. A thread has Vectors of each row of x and of dy.
template <class T, int Vectors, int Stages, bool Centred>
__global__ void __launch_bounds__(Vectors == 2 ? 512 : 384)
    norm_backward_staged(Tensor<const T> dy, Tensor<const T> x, Tensor<const T> weight,
                         Tensor<T> dx, Tensor<float> sums, float eps, int team_size) {
  constexpr int kWidth = kVectorWidth<T>;
  using Stage = Vector<T>[2][Vectors][kWarpSize];
  Stage* stages = dynamic_shared<Stage>() + threadIdx.x / kWarpSize * Stages;
  const int lane = threadIdx.x % kWarpSize, columns = x.columns();
  const Team team(team_size);
  const u32 teams = gridDim.x * (blockDim.x / team.size);
  const i64 rows = x.rows();
  const bool is_flat = rows == x.shape[2];
  const auto start_of = [&](const auto& tensor, i64 row) {
    return is_flat ? tensor.data + row * tensor.stride[2] : tensor.row(x.locate(row));
  };

  bool has_column[Vectors];
  u32 column[Vectors];
  unrolled<Vectors>([&](int v) {
    const int wanted = (v * team.size + team.member) * kWidth;
    has_column[v] = wanted < columns;
    column[v] = has_column[v] ? wanted : 0;
  });
  const auto fetch = [&](Stage& stage, i64 row) {
    const T* x_row = start_of(x, lesser(row, rows - 1));
    const T* dy_row = start_of(dy, lesser(row, rows - 1));
    unrolled<Vectors>([&](int v) {
      const int bytes = row < rows && has_column[v] ? 16 : 0;
      copy_async(&stage[0][v][lane], x_row + column[v], bytes);
      copy_async(&stage[1][v][lane], dy_row + column[v], bytes);
    });
    commit_copies();
  };
#pragma unroll 1
  for (int s = 0; s < Stages; ++s) fetch(stages[s], team.number + s * teams);

  Floats<kWidth> weights[Vectors], dweight[Vectors] = {}, dbias[Vectors] = {};
  unrolled<Vectors>(
      [&](int v) { weights[v] = widened(load_vector<kWidth>(weight.data + column[v])); });
  const auto each = [](auto action) {
    unrolled<Vectors>([&](int v) { unrolled<kWidth>([&](int i) { action(v, i); }); });
  };

  TeamSums across_team{team.size};
  const float per_column = 1.0f / columns;
  int turn = 0;
  for (i64 start = 0; start < rows; start += teams, turn = turn + 1 < Stages ? turn + 1 : 0) {
    const i64 row = start + team.number;
    Floats<kWidth> values[Vectors], pull[Vectors];
    wait_for_copies<Stages - 1>();
    unrolled<Vectors>([&](int v) {
      values[v] = widened(stages[turn][0][v][lane]);
      pull[v] = widened(stages[turn][1][v][lane]);
    });

    if constexpr (Centred) {
      Floats<1> total = {};
      each([&](int v, int i) { total[0] += values[v][i]; });
      const float mean = across_team(total)[0] / columns;
      each([&](int v, int i) { values[v][i] -= has_column[v] ? mean : 0.0f; });
    }
    Floats<2 + Centred> totals = {};
    each([&](int v, int i) {
      const float g = pull[v][i] * weights[v][i];
      totals[0] += values[v][i] * values[v][i];
      totals[1] += g * values[v][i];
      if constexpr (Centred) totals[2] += g;
    });
    totals = across_team(totals);
    fetch(stages[turn], row + Stages * teams);

    const float inverse = row < rows ? rsqrtf(totals[0] * per_column + eps) : 0.0f;
    const float along = totals[1] * per_column * inverse;
    const float level = Centred ? totals[1 + Centred] * per_column : 0.0f;
    each([&](int v, int i) {
      const float unit = values[v][i] * inverse;
      dweight[v][i] += pull[v][i] * unit;
      dbias[v][i] += pull[v][i];
      values[v][i] = (pull[v][i] * weights[v][i] - level - unit * along) * inverse;
    });
    T* dx_row = start_of(dx, row);
    unrolled<Vectors>([&](int v) {
      if (row < rows && has_column[v]) store_vector(dx_row + column[v], pack<T>(values[v].values));
    });
  }

  wait_for_copies();
  save_block_sums(team, dweight, columns, &sums(0, 0, blockIdx.x, 0));
  if constexpr (Centred) save_block_sums(team, dbias, columns, &sums(0, 1, blockIdx.x, 0));
}
