// The running maximum and sum of a softmax that sees its row a piece at a time.
#pragma once

#include "row_team.cuh"

namespace kg {

// Of some logits: the largest, and the sum of exp(logit - largest). The largest starts finite, so
// -inf gets no weight. A NaN escapes the maximum, but it reaches the sum.
struct Normalizer {
  float top = -3.402823466e38f, sum = 0;

  KG_INLINE float weight(float logit) const { return fast_exp2<true>((logit - top) * kLog2E); }

  KG_INLINE void raise(float higher) {
    const float lower = top;
    top = higher;
    sum *= weight(lower);
  }

  template <int N>
  KG_INLINE void add(const Floats<N>& logits) {
    float highest = top;
    unrolled<N>([&](int i) { highest = fmaxf(highest, logits[i]); });
    raise(highest);
    unrolled<N>([&](int i) { sum += weight(logits[i]); });
  }

  // Takes in what the rest of the team has seen.
  KG_INLINE void merge(const Team& team) {
    raise(team.reduce(top, Max()));
    sum = team.sum(sum);
  }
};

}  // namespace kg
