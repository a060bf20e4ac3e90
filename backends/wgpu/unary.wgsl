// One function of each element. elementwise.wgsl divides the work.
//
// WGSL's functions promise nothing outside their domains, so those results are selected by hand.

#include "activations.wgsl"
#include "angles.wgsl"
#include "elementwise.wgsl"

const INFINITY_BITS = vec4u(0x7f800000u);

// The logarithm or the square root. A subnormal is read as its bits times 2^-149, so that it is
// not flushed: its result is an ordinary number.
fn of_positive(x: vec4f, logarithm: bool) -> vec4f {
    let bits = bitcast<vec4u>(x);
    let subnormal = bits < vec4u(0x00800000u);
    let scaled = select(x, vec4f(bits), subnormal);
    var result = sqrt(scaled) * select(vec4f(1.0), vec4f(0x1.6a09e6p-75f), subnormal);
    if logarithm {
        result = log(scaled) - select(vec4f(), vec4f(149.0 * log(2.0)), subnormal);
    }
    result = select(result, x, bits == INFINITY_BITS);
    result = select(result, vec4f(not_a_number()), bits > INFINITY_BITS);
    return select(result, vec4f(select(0.0, -infinity(), logarithm)), magnitude_bits(x) == vec4u());
}

fn evaluate(x: vec4f) -> vec4f {
    switch params.variant {
        case ABS: { return abs(x); }
        case NEG: { return -x; }
        case SGN: { return sign(x); }
        case STEP: { return vec4f(x > vec4f()); }
        case RELU: { return max(x, vec4f()); }
        case ELU: { return select(exp(clamp(x, vec4f(-87.0), vec4f())) - 1.0, x, x > vec4f()); }
        case SIGMOID, SILU: { return select(x, vec4f(1.0), params.variant == SIGMOID) * sigmoid(x); }
        case TANH: {
            return select(2.0 * sigmoid(2.0 * x) - 1.0, x - x * x * x / 3.0, abs(x) < vec4f(0.04));
        }
        case HARDSIGMOID, HARDSWISH: {
            let gate = saturate((limit(x, 4.0) + 3.0) / 6.0);
            return select(x * gate, gate, params.variant == HARDSIGMOID);
        }
        case EXP: { return select(exp(limit(x, 128.0)), vec4f(infinity()), x > vec4f(88.723)); }
        case LOG, SQRT: { return of_positive(x, params.variant == LOG); }
        case SIN, COS: {
            let result = select(cos(principal(x)), sin(principal(x)), params.variant == SIN);
            return select(result, vec4f(not_a_number()), magnitude_bits(x) == INFINITY_BITS);
        }
        case SQR, default: { return x * x; }
    }
}

fn apply(x: vec4f) -> vec4f { return select(evaluate(x), x, is_nan4(x)); }
