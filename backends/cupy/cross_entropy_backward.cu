// The gradient of cross-entropy: dloss * (softmax(logits) - onehot(label)).
//
// A team finds its row's maximum and sum while the row streams into shared memory, and makes the
// gradient from there. An ignored row is never read.

#include "normalizer.cuh"
#include "row_ring.cuh"

using namespace kg;

template <int N>
KG_INLINE void to_gradient(Floats<N>& logits, const Normalizer& all, float dloss,
                           i64 label_offset) {
  const float factor = __fdividef(dloss, all.sum);
  unrolled<N>([&](int i) { logits[i] = all.weight(logits[i]) * factor; });
  if (0 <= label_offset && label_offset < N) {
    unrolled<N>([&](int i) { logits[i] -= i == int(label_offset) ? dloss : 0.0f; });
  }
}

template <class T>
__global__ void __launch_bounds__(1024)
    cross_entropy_backward(Tensor<const float> dloss, Tensor<const T> logits,
                           Tensor<const i32> labels, Tensor<T> out, int ignore_index, int team_size,
                           int slots) {
  const Team team(team_size);
  const i64 row = team.number;
  const int label = row < logits.rows() ? labels(0, 0, 0, row) : ignore_index;
  const bool counts = label != ignore_index;
  const float pull = counts ? dloss(0, 0, 0, row) : 0.0f;
  RowRing<T> ring(team, logits, out, {0, 0, row}, counts ? logits.columns() : 0, slots);
  Normalizer all;
  ring.read([&](const auto& values) { all.add(values); });
  all.merge(team);
  ring.write([&](auto& values, i64 column) { to_gradient(values, all, pull, label - column); });

  if (counts || row >= logits.rows()) return;
  for (i64 column = team.member; column < out.columns(); column += team.size)
    out(0, 0, row, column) = T{};
}
