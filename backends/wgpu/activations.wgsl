// Activation functions of four values. Each takes one exponential and one reciprocal.

const ROOT_2_OVER_PI = 0.7978845608028654;
const GELU_CUBIC = 0.044715;

fn limit(x: vec4f, largest: f32) -> vec4f { return clamp(x, vec4f(-largest), vec4f(largest)); }

// It may drop a NaN. A product with x brings that back.
fn sigmoid(x: vec4f) -> vec4f {
    // WGSL promises nothing of an exponential that overflows, or of a divisor above 2^126.
    return select(1.0 / (1.0 + exp(-limit(x, 87.33))), vec4f(), x < vec4f(-87.33));
}

// exp(-x^2 / 2)
fn bell(x: vec4f) -> vec4f {
    let near = limit(x, 20.0);
    return exp(-0.5 * near * near);
}

// GELU is x times this.
fn gelu_gate(x: vec4f, approximate: bool) -> vec4f {
    let near = limit(x, 20.0);
    if approximate {
        // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
        return sigmoid(2.0 * ROOT_2_OVER_PI * near * (1.0 + GELU_CUBIC * near * near));
    }
    // WGSL has no erf. This is the normal distribution's tail by Abramowitz and Stegun's 26.2.17,
    // good to 7.5e-8. The coefficients include the density's 1 / sqrt(2 pi).
    let t = 1.0 / (1.0 + 0.2316419 * abs(near));
    let high = 0.7107068705 + t * (-0.7265760135 + t * 0.5307027145);
    let tail = t * (0.127414796 + t * (-0.142248368 + t * high)) * bell(x);
    return select(1.0 - tail, tail, x < vec4f());
}
