// Attention in f32 for any format, stride and head size, by online softmax over tiles of keys.
//
// Operands become f32 on their way to shared memory, so one instance serves every format. The
// head is taken 64 columns at a time, so its size is not limited by shared memory.

#include "attention_fma.cuh"
#include "attention_problem.cuh"

constexpr int kDepth = 64, kColumns = 128;

template <int Rows>
union Workspace {
  struct {
    FloatTile<Rows, kDepth> q;
    FloatTile<kKeys, kDepth> k;
  } scoring;
  struct {
    FloatTile<Rows, kKeys> weights;
    FloatTile<kKeys, kColumns> v;
  } mixing;
  Outcome<Rows, kColumns> outcome;
};

template <int Rows>
__global__ void __launch_bounds__(kFmaThreads, 2)
    attend_fma(const __grid_constant__ Problem problem) {
  constexpr int kOwnRows = Rows / kSide, kOwnKeys = kKeys / kSide, kOwnColumns = kColumns / kSide;
  Workspace<Rows>& shared = *dynamic_shared<Workspace<Rows>>();
  const Share share(problem, Rows, kColumns);
  float mixed[kOwnRows][kOwnColumns] = {}, sum[kOwnRows] = {}, top[kOwnRows];
#pragma unroll
  for (int i = 0; i < kOwnRows; ++i) top[i] = -infinity();

  for (int start = share.begin; start < share.end; start += kKeys) {
    const int keys = share.end - start;
    float scores[kOwnRows][kOwnKeys] = {};
    for (int d = 0; d < problem.key_size; d += kDepth) {
      shared.scoring.q.fill(problem.q, share.rows, d, problem.key_size,
                            [&](int row) { return share.query_offset(row); });
      shared.scoring.k.fill(problem.k, keys, d, problem.key_size,
                            [&](int row) { return share.key_offset(problem.k, start + row); });
      __syncthreads();
      add_dots(scores, shared.scoring.q, shared.scoring.k);
      __syncthreads();
    }
    shared.mixing.v.fill(problem.v, keys, share.first_column, problem.out.columns(),
                         [&](int row) { return share.key_offset(problem.v, start + row); });
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) {
      const int row = thread_y() + i * kSide;
      const Query query = share.query(row);
      const auto score = [&](int j) -> float& { return scores[i][j]; };
      const auto key = [&](int j) { return start + thread_x() + j * kSide; };
      problem.scoring.bias<kOwnKeys>(query, share.end, score, key);
      problem.scoring.hide<kOwnKeys>(query.position, share.end, score, key);

      float largest = top[i];
#pragma unroll
      for (int j = 0; j < kOwnKeys; ++j) largest = fmaxf(largest, score(j));
      largest = warp_reduce(largest, Max(), kSide);
      const float shift = shift_for(largest), decay = weight_of(top[i], shift);
      top[i] = largest;
      sum[i] *= decay;
#pragma unroll
      for (int j = 0; j < kOwnColumns; ++j) mixed[i][j] *= decay;
#pragma unroll
      for (int j = 0; j < kOwnKeys; ++j) {
        sum[i] += shared.mixing.weights.at[row][key(j) - start] = weight_of(score(j), shift);
      }
    }
    __syncthreads();
    add_product(mixed, shared.mixing.weights, shared.mixing.v);
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < kOwnRows; ++i) {
    const int row = thread_y() + i * kSide;
    const float total = warp_reduce(sum[i], Sum(), kSide);
    if (thread_x() == 0) shared.outcome.top[row] = top[i], shared.outcome.sum[row] = total;
#pragma unroll
    for (int j = 0; j < kOwnColumns; ++j) {
      shared.outcome.values[row][product_column(j)] = mixed[i][j];
    }
  }
  shared.outcome.finish(share);
}
