// Activation functions, in few enough instructions that 16-bit kernels stay bound by memory. The
// smooth ones take one hardware exponential and one hardware reciprocal.
#pragma once

#include <kernelgauge/kernel.cuh>

namespace kg {

constexpr float kRoot2OverPi = 0.7978845608028654f;
constexpr float kGeluCubic = 0.044715f;

// The reciprocal of anything above 2^126 is 0, which is as near as a normal float gets.
KG_INLINE float sigmoid_base2(float x) { return __fdividef(1.0f, 1.0f + fast_exp2<true>(-x)); }
KG_INLINE float sigmoid(float x) { return sigmoid_base2(x * kLog2E); }

KG_INLINE float hard_gate(float x) { return __saturatef((x + 3) * (1.0f / 6)); }

// exp(-x^2 / 2)
KG_INLINE float bell(float x) { return fast_exp2<true>(x * x * (-0.5f * kLog2E)); }

// GELU is x times this.
template <bool Approximate>
KG_INLINE float gelu_gate(float x) {
  if constexpr (Approximate) {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
    constexpr float kLinear = 2 * kRoot2OverPi * kLog2E;
    return sigmoid_base2(x * (kLinear + kLinear * kGeluCubic * (x * x)));
  } else {
    // The normal distribution's tail by Abramowitz and Stegun's 26.2.17, good to 7.5e-8. The
    // coefficients include the density's 1 / sqrt(2 pi).
    const float t = __fdividef(1.0f, 1.0f + 0.2316419f * fabsf(x));
    const float high = 0.7107068705f + t * (-0.7265760135f + t * 0.5307027145f);
    const float tail = t * (0.127414796f + t * (-0.142248368f + t * high)) * bell(x);
    return x < 0 ? tail : 1.0f - tail;
  }
}

template <bool Approximate>
KG_INLINE float gelu_slope(float x) {
  const float gate = gelu_gate<Approximate>(x);
  if constexpr (Approximate) {
    const float near = fminf(fmaxf(x, -20.0f), 20.0f);  // keeps the cubic finite
    constexpr float kLinear = 2 * kRoot2OverPi;
    return gate +
           gate * (1.0f - gate) * near * (kLinear + 3 * kLinear * kGeluCubic * (near * near));
  } else {
    return gate + x * (0.5f * kRoot2OverPi) * bell(x);
  }
}

}  // namespace kg
