// dy times GELU's derivative at x. elementwise.wgsl divides the work.

#include "activations.wgsl"
#include "elementwise.wgsl"

fn apply(dy: vec4f, x: vec4f) -> vec4f {
    let gate = gelu_gate(x, params.variant == APPROXIMATE);
    var density = vec4f();
    if params.variant == APPROXIMATE {
        let near = limit(x, 20.0);
        density = 2.0 * gate * (1.0 - gate) * (1.0 + 3.0 * GELU_CUBIC * near * near);
    } else {
        density = 0.5 * bell(x);
    }
    return dy * (gate + x * (ROOT_2_OVER_PI * density));
}
