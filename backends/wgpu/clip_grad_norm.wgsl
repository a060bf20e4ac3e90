// Multiplies one gradient, in place, by min(1, max_norm / (norm + 1e-6)). A thread takes one load.

#include "flat_loads.wgsl"

fn main(group: u32, thread: u32) {
    let size = load_norm(norm.offset);
    let factor = params.max_norm / (size + 1e-6);
    if factor >= 1.0 && !is_nan(size) {
        return;
    }
    let load = nth_load(group * THREADS + thread, grad.shape, 8u);
    let row = at_grad(load.index);
    store8_grad(row, load.column, load8_grad(row, load.column) * factor);
}
