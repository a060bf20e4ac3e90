// out = softmax(x * scale), for rows too wide for registers when there are enough to give each
// multiprocessor its own. Shared memory then holds a row, or most of it, between the two passes.

#include "normalizer.cuh"
#include "row_ring.cuh"

using namespace kg;

// The product must be rounded, not fused, or the largest logit would differ from the maximum.
template <int N>
KG_INLINE Floats<N> scaled(Floats<N> values, float scale) {
  unrolled<N>([&](int i) { values[i] = __fmul_rn(values[i], scale); });
  return values;
}

template <int N>
KG_INLINE Floats<N> probabilities(Floats<N> logits, const Normalizer& all) {
  const float inverse = all.sum == 0 ? 0.0f : __fdividef(1.0f, all.sum);
  unrolled<N>([&](int i) { logits[i] = all.weight(logits[i]) * inverse; });
  return logits;
}

template <class T>
__global__ void __launch_bounds__(1024)
    softmax_ring(Tensor<const T> x, Tensor<T> out, float scale, int team_size, int slots) {
  const Team team(team_size);
  const i64 row = team.number;
  RowRing<T> ring(team, x, out, x.locate(row), row < x.rows() ? x.columns() : 0, slots);
  Normalizer all;
  ring.read([&](const auto& values) { all.add(scaled(values, scale)); });
  all.merge(team);
  ring.write([&](auto& values, i64) { values = probabilities(scaled(values, scale), all); });
}
