// RMSNorm, and with CENTRED and a bias LayerNorm, over the last axis. A team takes a row.

#include "norm_statistics.wgsl"

fn write(share: Share, column: u32, unit: mat2x4f) {
    var values = times(unit, load8_weight(weight.offset, column));
#if bias
    values += load8_bias(bias.offset, column);
#endif
    store8_out(at_out(share.index), column, values);
}

#if HELD
// STEPS whole loads a thread cover the row, so it stays in registers and is read once.
fn main(group: u32, thread: u32) {
    let share = share_of(group, x.shape);
    var mean = 0.0;
    #for step in STEPS
    let at$step = share.first + $step * share.step;
    var values$step = load8_x(at_x(share.index), at$step);
    #endfor
    #if CENTRED
        #for step in STEPS
    mean += sum_of8(values$step);
        #endfor
    mean = team_sum(mean, params.team) / f32(x.shape.w);
    #endif
    var squares = 0.0;
    #for step in STEPS
        #if CENTRED
    values$step = minus(values$step, select(0.0, mean, at$step < x.shape.w));
        #endif
    squares += sum_of8(times(values$step, values$step));
    #endfor
    let inverse = inverse_size(squares);
    #for step in STEPS
    if at$step < x.shape.w {
        write(share, at$step, values$step * inverse);
    }
    #endfor
}
#else
fn main(group: u32, thread: u32) {
    let share = share_of(group, x.shape);
    let statistics = measure(share);
    for (var column = share.first; column < x.shape.w; column += share.step) {
        write(share, column, normalized(share, column, statistics));
    }
}
#endif
