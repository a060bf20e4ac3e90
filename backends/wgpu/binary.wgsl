// One function of each pair of elements. elementwise.wgsl divides the work.

#include "activations.wgsl"
#include "elementwise.wgsl"

fn apply(x: vec4f, y: vec4f) -> vec4f {
    switch params.variant {
        case ADD: { return x + y; }
        case SUB: { return x - y; }
        case MUL: { return x * y; }
        case DIV: { return x / y; }
        case SWIGLU: { return x * sigmoid(x) * y; }
        case GEGLU, GEGLU_TANH, default: { return x * gelu_gate(x, params.variant != GEGLU) * y; }
    }
}
