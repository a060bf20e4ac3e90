// RMSNorm, and with Centred LayerNorm, over the last axis.
//
// A team keeps its row in registers, so memory is read once. That makes the variance cheap to take
// in a second pass, about the mean, where E[x^2] - E[x]^2 would cancel.

#include "norm_statistics.cuh"

using namespace kg;

template <class T, int Width, int Vectors, bool Centred>
__global__ void __launch_bounds__(1024)
    norm_forward(Tensor<const T> x, Tensor<const T> weight, Tensor<const T> bias, Tensor<T> out,
                 float eps, int team_size) {
  const Team team(team_size);
  const Share<Width, Vectors> share(team, x, team.number);
  const Row<T, Width, Vectors> row(share, x);
  // A small input waits on latency, so its parameters are fetched ahead of the sums. A large one
  // finds them in L1, and has better uses for the registers.
  using Parameter = Row<T, Width, Vectors == 1>;
  const Parameter weights(share, weight), biases(share, Centred ? bias : weight);
  const Statistics statistics = measure<Centred>(team, share, row, x.columns(), eps);

  share.each([&](int slot, i64 column) {
    Floats<Width> values = row(slot, column);
    const Floats<Width> scale = weights(slot, column);
    const Floats<Width> shift = Centred ? biases(slot, column) : Floats<Width>{};
    unrolled<Width>(
        [&](int i) { values[i] = statistics.normalized(values[i]) * scale[i] + shift[i]; });
    share.store(out, column, values);
  });
}
