// out = scale * y * (dy - sum(dy * y)) over the last axis.
//
// A team keeps both rows in registers between the sum and the result, so each is read once.

#include "row_team.cuh"

using namespace kg;

template <class T, int Width, int Vectors>
__global__ void __launch_bounds__(1024)
    softmax_backward(Tensor<const T> dy, Tensor<const T> y, Tensor<T> out, float scale,
                     int team_size) {
  const Team team(team_size);
  const Share<Width, Vectors> share(team, y, team.number);
  const Row<T, Width, Vectors> pull(share, dy), weights(share, y);

  float sum = 0;
  share.each([&](int slot, i64 column) {
    const Floats<Width> g = pull(slot, column), p = weights(slot, column);
    unrolled<Width>([&](int i) { sum += g[i] * p[i]; });
  });
  sum = team.sum(sum);

  share.each([&](int slot, i64 column) {
    Floats<Width> g = pull(slot, column);
    const Floats<Width> p = weights(slot, column);
    unrolled<Width>([&](int i) { g[i] = (g[i] - sum) * p[i] * scale; });
    share.store(out, column, g);
  });
}
