// What brings a row of x to unit size. Without CENTRED the mean is taken as zero: that is RMSNorm.

#include "row_team.wgsl"

struct Statistics {
    mean: f32,
    inverse: f32,
}

// From each thread's sum of squares.
fn inverse_size(squares: f32) -> f32 {
    return inverseSqrt(team_sum(squares, params.team) / f32(x.shape.w) + params.eps);
}

// The variance takes a second pass, about the mean, where E[x^2] - E[x]^2 would cancel.
fn measure(share: Share) -> Statistics {
    let row = at_x(share.index);
    var mean = 0.0;
#if CENTRED
    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
    #for step in STEPS
        mean += sum_of8(load8_x(row, column + $step * share.step));
    #endfor
    }
    mean = team_sum(mean, params.team) / f32(x.shape.w);
#endif
    var squares = 0.0;
    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
    #if CENTRED
        let values$step = within(minus(load8_x(row, at$step), mean), at$step, x.shape.w, 0.0);
    #else
        let values$step = load8_x(row, at$step);
    #endif
        squares += sum_of8(times(values$step, values$step));
#endfor
    }
    return Statistics(mean, inverse_size(squares));
}

fn normalized(share: Share, column: u32, statistics: Statistics) -> mat2x4f {
    return minus(load8_x(at_x(share.index), column), statistics.mean) * statistics.inverse;
}
