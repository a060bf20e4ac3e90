// Attention over several sets of keys, from the output and log-sum-exp of each:
//   lse = log(sum exp(lse[s])),  out = sum exp(lse[s] - lse) * values[s].
//
// A team of up to 32 lanes makes eight columns of a row, and its lanes share out the states. That
// keeps a decoding step, with few rows and many states, from running on a few threads.

#include "attention_scoring.cuh"

constexpr int kWidth = 8;

// `values` and `logs` are state 0, and the next lies a step further on. `logs` and `lse` have the
// shape of `out` with one column. `lse` may be absent.
template <class T>
__global__ void merge_states(Tensor<const T> values, i64 value_step, Tensor<const float> logs,
                             i64 log_step, int states, int team, AnyTensor out, Tensor<float> lse) {
  i64 row = (i64(blockIdx.x) * blockDim.x + threadIdx.x) >> (__ffs(team) - 1);
  const i64 column = take_digit(row, ceil_div(out.columns(), kWidth)) * kWidth;
  const int member = threadIdx.x & (team - 1);
  // A thread past the last row loads nothing, but must stay for the shuffles.
  const bool is_inside = row < out.rows();
  const int count = is_inside ? states : 0;
  const RowIndex at = out.locate(row);
  const float* log = logs.row(at);
  const T* value = values.row(at) + column * values.stride[3];

  float top = -infinity();
#pragma unroll 4
  for (int s = member; s < count; s += team) top = fmaxf(top, log[s * log_step]);
  const float shift = shift_for(warp_reduce(top, Max(), team));

  float total = 0, merged[kWidth] = {};
#pragma unroll 4
  for (int s = member; s < count; s += team) {
    float terms[kWidth];
    load_floats(value + s * value_step, values.stride[3], out.columns() - column, terms);
    const float logit = log[s * log_step], weight = weight_of(logit, shift);
    total += weight;
    // An empty state's values may be anything, NaN included.
#pragma unroll
    for (int i = 0; i < kWidth; ++i) merged[i] += logit == -infinity() ? 0 : weight * terms[i];
  }
  total = warp_reduce(total, Sum(), team);
  const float factor = total == 0 ? 0 : 1 / total;
#pragma unroll
  for (int i = 0; i < kWidth; ++i) merged[i] = warp_reduce(merged[i], Sum(), team) * factor;

  if (!is_inside || member != 0) return;
  out.visit([&](auto* typed) {
    store_floats(typed + out.offset(at) + column * out.stride[3], out.stride[3],
                 out.columns() - column, merged);
  });
  if (lse.data && column == 0) *lse.row(at) = shift + logf(total);
}
