// RMSNorm, and with CENTRED and a bias LayerNorm, over the last axis. A team takes a row.

#include "norm_statistics.wgsl"

fn main(group: u32, thread: u32) {
    let share = share_of(group, x.shape);
    let statistics = measure(share);
    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        var values$step = normalized(share, at$step, statistics);
        values$step = times(values$step, load8_weight(weight.offset, at$step));
    #if bias
        values$step += load8_bias(bias.offset, at$step);
    #endif
        store8_out(at_out(share.index), at$step, values$step);
#endfor
    }
}
