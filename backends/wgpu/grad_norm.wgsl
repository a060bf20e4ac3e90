// The sum of the squares of each chunk of some gradients. A workgroup writes to the entry
// `params.first + group` of `sums`, which a whole list of gradients shares.

#include "gradient_list.wgsl"
#include "reduce.wgsl"

fn main(group: u32, thread: u32) {
    var chunk = array<mat2x4f, STEPS>();
#for slot in SLOTS
    if is_among(group, params.groups$slot) {
    #for step in STEPS
        let load$step = load_of_chunk(group - params.groups$slot.x, $step, grad$slot.shape);
        chunk[$step] = load8_grad$slot(at_grad$slot(load$step.index), load$step.column);
    #endfor
    }
#endfor
    var squares = vec4f();
#for step in STEPS
    squares += chunk[$step][0] * chunk[$step][0] + chunk[$step][1] * chunk[$step][1];
#endfor
    let sum = team_sum(sum_of(squares), THREADS);
    if thread == 0u {
        store_sums(sums.offset + params.first + group, sum);
    }
}
