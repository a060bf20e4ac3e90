// One AdamW step, in place. A thread updates four elements of each array. The host works out the
// coefficients in float64, since 1 - beta^step cancels.

#include "flat_loads.wgsl"

fn main(group: u32, thread: u32) {
    let load = nth_load(group * THREADS + thread, weights.shape, 4u);
    let index = load.index;
    let column = load.column;

    let g = load4_grad(at_grad(index), column);
    let first = params.beta1 * load4_m(at_m(index), column) + params.rest1 * g;
    let second = params.beta2 * load4_v(at_v(index), column) + params.rest2 * g * g;
    let denominator = sqrt(second) * params.inverse_root_correction + params.eps;
    let kept = load4_weights(at_weights(index), column) * params.kept;

    store4_weights(at_weights(index), column, kept - params.step_size * (first / denominator));
    store4_m(at_m(index), column, first);
    store4_v(at_v(index), column, second);
}
