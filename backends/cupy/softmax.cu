// out = softmax(x * scale + alibi[h] * (j - position) + mask) over the last axis.
//
// A team of threads holds a row in registers, so memory is read once and written once. A team is
// part of a warp for a narrow row and a whole block for a wide one. A row too wide for one block
// is cut into chunks and read twice: once for each chunk's maximum and sum, and once to finish.
// softmax_ring.cu takes such rows when there are many, with no mask or alibi.

#include <kernelgauge/kernel.cuh>

using namespace kg;

enum Pass { kWholeRow, kSummarize, kFinish };

// Of some logits: the largest, and the sum of exp(logit - largest).
struct Summary {
  float top, sum;
};

// Where all logits are -inf, subtracting 0 gives zeros and not NaN. A NaN logit escapes the
// maximum, but it reaches the sum and so the whole row.
KG_INLINE float shifted_exp(float logit, float top) {
  return fast_exp2<true>((logit - (top == -infinity() ? 0.0f : top)) * kLog2E);
}

// By a whole warp.
KG_INLINE Summary merge(const Summary* parts, int count) {
  const int lane = threadIdx.x % kWarpSize;
  float top = -infinity(), sum = 0;
  for (int i = lane; i < count; i += kWarpSize) top = fmaxf(top, parts[i].top);
  top = warp_reduce(top, Max());
  for (int i = lane; i < count; i += kWarpSize)
    sum += parts[i].sum * shifted_exp(parts[i].top, top);
  return {top, warp_reduce(sum, Sum())};
}

// One warp for each row. With very many chunks, this saves every block from merging them all.
__global__ void merge_summaries(const Summary* parts, int count, Summary* merged) {
  const Summary summary = merge(parts + i64(blockIdx.x) * count, count);
  if (threadIdx.x == 0) merged[blockIdx.x] = summary;
}

template <class Combine>
KG_INLINE float team_reduce(float value, Combine combine, int team) {
  return team > kWarpSize ? block_reduce(value, combine) : warp_reduce(value, combine, team);
}

// Each thread holds Held elements, in vectors of Width. A Width above 1 promises that x and out
// have aligned, dense rows of whole vectors. Without Biased there is no mask or alibi, which frees
// registers for more blocks. `summaries` has `parts` entries for each row.
template <class T, int Width, int Held, bool Biased, Pass Step>
__global__ void __launch_bounds__(512, Biased || Width == 1 ? 1 : 2)
    softmax(Tensor<const T> x, AnyTensor mask, Tensor<const float> alibi, Tensor<T> out,
            float scale, int team, int chunks, Summary* summaries, int parts) {
  constexpr int kVectors = Held / Width;
  // The second pass starts from the end, where the first one left its data in L2.
  i64 row = Step == kFinish ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
  const i64 chunk = Step == kWholeRow ? 0 : take_digit(row, chunks);
  int member = threadIdx.x;
  if (team <= kWarpSize) {
    row = (row * blockDim.x + threadIdx.x) >> (__ffs(team) - 1);
    member &= team - 1;
  }
  const RowIndex at = x.locate(row);
  const i64 first = chunk * team * Held + member * Width;
  const int step = team * Width;
  // A thread past the last row loads nothing, but must stay for the shuffles.
  const int remaining = row < x.rows() ? lesser(x.columns() - first, team * Held) : 0;

  const i64 x_stride = Width > 1 ? 1 : x.stride[3];
  const T* source = x.row(at) + first * x_stride;
  Vector<T, Width> loaded[kVectors] = {};
#pragma unroll
  for (int v = 0; v < kVectors; ++v) {
    if (v * step < remaining) loaded[v] = load_vector<Width>(source + v * step * x_stride);
  }

  float logits[kVectors][Width];
  const auto for_each = [&](auto action) {
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
#pragma unroll
      for (int i = 0; i < Width; ++i) action(logits[v][i], v * step, i);
    }
  };
#pragma unroll
  for (int v = 0; v < kVectors; ++v) unpack(loaded[v], logits[v]);
  for_each([&](float& logit, int start, int) {
    logit = start < remaining ? logit * scale : -infinity();
  });
  if (Biased && alibi.data && remaining > 0) {
    const float slope = alibi(0, 0, 0, at.i1);
    const float distance = first - (at.i2 + x.columns() - x.shape[2]);
    for_each([&](float& logit, int start, int i) { logit += slope * (distance + (start + i)); });
  }
  if (Biased && mask.data) {
    mask.visit([&](const auto* data) {
      const i64 stride = mask.stride[3];
      data += mask.offset(at) + first * stride;
#pragma unroll
      for (int v = 0; v < kVectors; ++v) {
        float added[Width];
        load_floats(data + v * step * stride, stride, v * step < remaining ? Width : 0, added);
#pragma unroll
        for (int i = 0; i < Width; ++i) logits[v][i] += added[i];
      }
    });
  }

  Summary summary = {-infinity(), 0};
  if constexpr (Step == kFinish) {
    summary = merge(summaries + row * parts, parts);
  } else {
    for_each([&](float logit, int, int) { summary.top = fmaxf(summary.top, logit); });
    summary.top = team_reduce(summary.top, Max(), team);
  }
  for_each([&](float& logit, int, int) { logit = shifted_exp(logit, summary.top); });
  if constexpr (Step != kFinish) {
    for_each([&](float weight, int, int) { summary.sum += weight; });
    summary.sum = team_reduce(summary.sum, Sum(), team);
  }

  if constexpr (Step == kSummarize) {
    if (threadIdx.x == 0) summaries[row * parts + chunk] = summary;
  } else {
    const float inverse = summary.sum == 0 ? 0.0f : __fdividef(1.0f, summary.sum);
    for_each([&](float& weight, int, int) { weight *= inverse; });
    const i64 out_stride = Width > 1 ? 1 : out.stride[3];
    T* target = out.row(at) + first * out_stride;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) {
      if (v * step < remaining) store_vector(target + v * step * out_stride, pack<T>(logits[v]));
    }
  }
}
