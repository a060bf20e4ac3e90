// The sum of the squares of each chunk of one gradient. A workgroup takes a chunk, and writes to
// the entry `params.first + group` of `sums`, which a whole list of gradients shares.

#include "flat_loads.wgsl"
#include "reduce.wgsl"

fn main(group: u32, thread: u32) {
    var squares = vec4f();
#for step in STEPS
    let load$step = nth_load((group * STEPS + $step) * THREADS + thread, grad.shape, 8u);
    let values$step = load8_grad(at_grad(load$step.index), load$step.column);
    squares += values$step[0] * values$step[0] + values$step[1] * values$step[1];
#endfor
    let sum = team_sum(sum_of(squares), THREADS);
    if thread == 0u {
        store_sums(sums.offset + params.first + group, sum);
    }
}
