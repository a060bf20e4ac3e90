// One function of each pair of elements. elementwise.cuh divides the work.

#include "activations.cuh"
#include "elementwise.cuh"

using namespace kg;

// Named as the op's `function` option is.
enum class Function { add, sub, mul, div, swiglu, geglu, geglu_tanh };

template <Function F>
KG_INLINE float evaluate(float a, float b) {
  if constexpr (F == Function::add) return a + b;
  if constexpr (F == Function::sub) return a - b;
  if constexpr (F == Function::mul) return a * b;
  if constexpr (F == Function::div) return a / b;
  if constexpr (F == Function::swiglu) return a * sigmoid(a) * b;
  if constexpr (F == Function::geglu) return a * gelu_gate<false>(a) * b;
  if constexpr (F == Function::geglu_tanh) return a * gelu_gate<true>(a) * b;
}

template <class T, Function F>
__global__ void __launch_bounds__(kThreads)
    binary(bool one_run, Tensor<T> out, Tensor<const T> a, Tensor<const T> b) {
  map_floats([](float first, float second) { return evaluate<F>(first, second); }, one_run, out, a,
             b);
}
