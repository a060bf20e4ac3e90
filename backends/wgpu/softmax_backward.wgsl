// out = scale * y * (dy - sum(dy * y)) over the last axis. A team takes a row.

#include "row_team.wgsl"

fn main(group: u32, thread: u32) {
    let share = share_of(group, y.shape);
    let pull = at_dy(share.index);
    let weights = at_y(share.index);

    var sum = 0.0;
    for (var column = share.first; column < y.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        sum += sum_of8(times(load8_dy(pull, at$step), load8_y(weights, at$step)));
#endfor
    }
    sum = team_sum(sum, params.team);

    for (var column = share.first; column < y.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        let values$step = times(minus(load8_dy(pull, at$step), sum), load8_y(weights, at$step));
        store8_out(at_out(share.index), at$step, values$step * params.scale);
#endfor
    }
}
