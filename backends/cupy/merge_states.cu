// Attention over several sets of keys, from the output and log-sum-exp of each:
//   lse = log(sum exp(lse[s])),  out = sum exp(lse[s] - lse) * values[s].
//
// A thread loads a batch of states, logs and values together, and keeps a running maximum, so it
// waits for memory once a batch. A team of up to 32 lanes makes one vector of a row and shares out
// the states. That keeps a decoding step, with few rows and many states, from running on a few
// threads. With Pair there are one or two states, and a lone thread makes two vectors.

#include "attention_scoring.cuh"

// Weighted sums of N columns, where a log-sum-exp of `top` has weight 1.
template <int N>
struct Sums {
  float top = -infinity(), total = 0, values[N] = {};

  KG_INLINE void raise_top(float largest) {
    const float decay = weight_of(top, shift_for(largest));
    top = largest;
    total *= decay;
#pragma unroll
    for (int i = 0; i < N; ++i) values[i] *= decay;
  }

  // A team's lanes lie `teams` apart, so that neighbours load neighbouring vectors.
  KG_INLINE void merge_team(int teams) {
    float largest = top;
#pragma unroll 1
    for (int distance = teams; distance < kWarpSize; distance *= 2) {
      largest = fmaxf(largest, __shfl_xor_sync(kAllLanes, largest, distance));
    }
    raise_top(largest);
#pragma unroll 1
    for (int distance = teams; distance < kWarpSize; distance *= 2) {
      total += __shfl_xor_sync(kAllLanes, total, distance);
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] += __shfl_xor_sync(kAllLanes, values[i], distance);
    }
  }
};

// NVRTC 13 splits a store_vector in this kernel into words, which it cannot do to an intrinsic.
template <class T, int N>
KG_INLINE void store_whole(T* pointer, const Vector<T, N>& vector) {
  if constexpr (N == 1) {
    store_vector(pointer, vector);
  } else {
    using Piece = Choose<sizeof(vector) == 8, uint2, uint4>;
    constexpr int kPieces = sizeof(vector) / sizeof(Piece);
    Piece pieces[kPieces];
    memcpy(pieces, &vector, sizeof(vector));
#pragma unroll
    for (int i = 0; i < kPieces; ++i) __stcs(reinterpret_cast<Piece*>(pointer) + i, pieces[i]);
  }
}

// `values` and `logs` are state 0, and the next lies a step further on. `logs` and `lse` have the
// shape of `out` with one column. `lse` may be absent. A warp has 2^team_bits teams, and a row
// takes `row_teams`. Unless Width is 1, the rows of `values` and `out` are whole, aligned vectors.
template <class T, class Out, int Width, bool Pair>
__global__ void merge_states(Tensor<const T> values, i64 value_step, Tensor<const float> logs,
                             i64 log_step, int states, int team_bits, i64 row_teams, i64 rows,
                             Tensor<Out> out, Tensor<float> lse) {
  constexpr int kBatch = Pair ? 2 : 4, kVectors = Pair ? 2 : 1;
  const int bits = Pair ? 5 : team_bits, teams = 1 << bits, members = kWarpSize >> bits;
  const int lane = threadIdx.x % kWarpSize, member = lane >> bits;
  const i64 warp = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / kWarpSize;
  i64 row = (warp << bits) + (lane & (teams - 1));
  const i64 first = take_digit(row, row_teams) * Width;
  // Past the last row, vector or state, a thread loads one that exists. A branch around a load
  // would keep it from being in flight with the others.
  const bool stores = row < rows && member == 0;
  const RowIndex at = out.locate(lesser(row, rows - 1));
  const i64 second = first + row_teams * Width < out.columns() ? row_teams * Width : 0;
  const float* log = logs.row(at);
  const T* value = values.row(at) + first * (Width == 1 ? values.stride[3] : 1);
  Out* target = out.row(at) + first * (Width == 1 ? out.stride[3] : 1);

  Sums<kVectors * Width> sums;
  wait_for_previous_kernel();
#pragma unroll 1
  for (u32 base = 0; base < (Pair ? 1 : states); base += kBatch * members) {
    const auto wanted = [&](int s) { return base + s * members + member; };
    const auto state = [&](int s) { return lesser(wanted(s), u32(states - 1)); };
    Vector<T, Width> loaded[kBatch][kVectors];
#pragma unroll
    for (int s = 0; s < kBatch; ++s) {
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        loaded[s][v] = load_vector<Width>(value + state(s) * value_step + v * second);
      }
    }
    __syncwarp();  // or the compiler waits for the logs before it asks for the values
    float logits[kBatch], largest = sums.top;
#pragma unroll
    for (int s = 0; s < kBatch; ++s) {
      const float logit = log[state(s) * log_step];
      logits[s] = state(s) == wanted(s) ? logit : -infinity();
      largest = fmaxf(largest, logits[s]);
    }
    if constexpr (Pair) {
      sums.top = largest;
    } else {
      sums.raise_top(largest);
    }
#pragma unroll
    for (int s = 0; s < kBatch; ++s) {
      const float weight = weight_of(logits[s], shift_for(largest));
      sums.total += weight;
      // An empty state's values may be anything, NaN included.
      const u32 kept = logits[s] == -infinity() ? 0 : ~0u;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        float terms[Width];
#pragma unroll
        for (auto& word : loaded[s][v].words) word &= kept;
        unpack(loaded[s][v], terms);
#pragma unroll
        for (int i = 0; i < Width; ++i) sums.values[v * Width + i] += weight * terms[i];
      }
    }
  }
  if constexpr (!Pair) sums.merge_team(teams);

  if (!stores) return;
  const float factor = sums.total == 0 ? 0 : 1 / sums.total;
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    float merged[Width];
#pragma unroll
    for (int i = 0; i < Width; ++i) merged[i] = sums.values[v * Width + i] * factor;
    store_whole(target + v * second, pack<Out>(merged));
  }
  if (lse.data && first == 0) *lse.row(at) = shift_for(sums.top) + logf(sums.total);
}
