// GELU of each element. elementwise.cuh divides the work.

#include "activations.cuh"
#include "elementwise.cuh"

using namespace kg;

template <class T, bool Approximate>
__global__ void __launch_bounds__(kThreads) gelu(bool one_run, Tensor<T> out, Tensor<const T> x) {
  map_floats([](float v) { return v * gelu_gate<Approximate>(v); }, one_run, out, x);
}
