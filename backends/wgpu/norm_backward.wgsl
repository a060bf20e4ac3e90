// The gradient for x of RMSNorm, and with CENTRED of LayerNorm. With u the normalized row and
// g = dy * weight:  dx = (g - mean(g) - u * mean(g * u)) * inverse.
//
// A team takes a row, and saves its statistics for norm_parameters.wgsl.

#include "norm_statistics.wgsl"

fn pull(share: Share, column: u32) -> mat2x4f {
    return times(load8_dy(at_dy(share.index), column), load8_weight(weight.offset, column));
}

fn main(group: u32, thread: u32) {
    let share = share_of(group, x.shape);
    let statistics = measure(share);
    if share.leads {
        store_saved(row_saved(share.row), statistics.mean);
        store_saved(row_saved(share.row) + 1u, statistics.inverse);
    }

    var level = 0.0;
    var along = 0.0;
    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        let g$step = pull(share, at$step);
        along += sum_of8(times(g$step, normalized(share, at$step, statistics)));
    #if CENTRED
        level += sum_of8(g$step);
    #endif
#endfor
    }
    along = team_sum(along, params.team) / f32(x.shape.w);
#if CENTRED
    level = team_sum(level, params.team) / f32(x.shape.w);
#endif

    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        let across$step = minus(pull(share, at$step), level) - normalized(share, at$step, statistics) * along;
        store8_dx(at_dx(share.index), at$step, across$step * statistics.inverse);
#endfor
    }
}
