// Multiplies some gradients, in place, by min(1, max_norm / (norm + 1e-6)).

#include "gradient_list.wgsl"

fn main(group: u32, thread: u32) {
    let size = load_norm(norm.offset);
    let factor = params.max_norm / (size + 1e-6);
    if factor >= 1.0 && !is_nan(size) {
        return;
    }
#for slot in SLOTS
    if is_among(group, params.groups$slot) {
        // A store's rounding is long, so the steps are not unrolled as well.
        for (var step = 0u; step < STEPS; step++) {
            let load = load_of_chunk(group - params.groups$slot.x, step, grad$slot.shape);
            let row = at_grad$slot(load.index);
            store8_grad$slot(row, load.column, load8_grad$slot(row, load.column) * factor);
        }
    }
#endfor
}
