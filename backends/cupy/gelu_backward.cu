// dy times GELU's derivative at x. elementwise.cuh divides the work.

#include "activations.cuh"
#include "elementwise.cuh"

using namespace kg;

template <class T, bool Approximate>
__global__ void __launch_bounds__(kThreads)
    gelu_backward(bool one_run, Tensor<T> out, Tensor<const T> dy, Tensor<const T> x) {
  map_floats([](float g, float v) { return g * gelu_slope<Approximate>(v); }, one_run, out, dy, x);
}
