// One function of each element. elementwise.cuh divides the work.

#include "activations.cuh"
#include "elementwise.cuh"

using namespace kg;

// Named as the op's `function` option is.
enum class Function {
  abs,
  neg,
  sgn,
  step,
  relu,
  elu,
  sigmoid,
  tanh,
  silu,
  hardsigmoid,
  hardswish,
  exp,
  log,
  sqrt,
  sqr,
  sin,
  cos
};

template <Function F>
KG_INLINE float evaluate(float x) {
  if constexpr (F == Function::abs) return fabsf(x);
  if constexpr (F == Function::neg) return -x;
  if constexpr (F == Function::sgn) return x > 0 ? 1.0f : x < 0 ? -1.0f : x;
  if constexpr (F == Function::step) return x > 0 ? 1.0f : 0.0f;
  if constexpr (F == Function::relu) return x < 0 ? 0.0f : x;
  if constexpr (F == Function::elu) return x > 0 ? x : expm1f(x);
  if constexpr (F == Function::sigmoid) return sigmoid(x);
  if constexpr (F == Function::tanh) return tanhf(x);
  if constexpr (F == Function::silu) return x * sigmoid(x);
  if constexpr (F == Function::hardsigmoid) return hard_gate(x);
  if constexpr (F == Function::hardswish) return x * hard_gate(x);
  if constexpr (F == Function::exp) return expf(x);
  if constexpr (F == Function::log) return logf(x);
  if constexpr (F == Function::sqrt) return sqrtf(x);
  if constexpr (F == Function::sqr) return x * x;
  if constexpr (F == Function::sin) return sinf(x);
  if constexpr (F == Function::cos) return cosf(x);
}

template <class T, Function F>
__global__ void __launch_bounds__(kThreads) unary(bool one_run, Tensor<T> out, Tensor<const T> x) {
  map_floats([](float v) { return evaluate<F>(v); }, one_run, out, x);
}
