// The rotation of rope.cuh by tables of cosines and sines. A `direction` of -1 turns backwards.

#include "rope.cuh"

using namespace kg;

template <class T, int Width, bool Interleaved>
__global__ void __launch_bounds__(kRopeThreads, 6)
    rope(Tensor<const T> x, Tensor<T> out, Tensor<const float> cos, Tensor<const float> sin,
         float direction) {
  using Mine = Pairs<T, Width, Interleaved>;
  Mine pairs(x, cos.columns());
  pairs.load(x);
  const auto look_up = [&](const Tensor<const float>& table) {
    Floats<Width> entries = {};
    unrolled<Width / Mine::kRun>([&](int run) {
      const int first = run * Mine::kRun;
      if (!pairs.turns(first)) return;
      const float* start = &table(0, 0, pairs.position(), pairs.number(first));
      const auto loaded = load_strided<Mine::kRun>(start, table.stride[3], Mine::kRun);
      unrolled<Mine::kRun>([&](int i) { entries[first + i] = loaded[i]; });
    });
    return entries;
  };
  Floats<Width> cosines = look_up(cos), sines = look_up(sin);
  unrolled<Width>([&](int i) { sines[i] *= direction; });
  pairs.rotate(cosines, sines);
  pairs.store(out);
}
