// GELU of each element. elementwise.wgsl divides the work.

#include "activations.wgsl"
#include "elementwise.wgsl"

fn apply(x: vec4f) -> vec4f { return x * gelu_gate(x, params.variant == APPROXIMATE); }
