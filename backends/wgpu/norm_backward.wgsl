// The gradients of RMSNorm, and with CENTRED of LayerNorm. With u the normalized row and
// g = dy * weight:  dx = (g - mean(g) - u * mean(g * u)) * inverse,  dweight = sum of dy * u over
// rows,  dbias = sum of dy over rows.
//
// Each team takes many rows, so x and dy come from memory once. A thread always has the same
// columns, and sums their parameter gradients as it goes: in registers where STEPS loads cover a
// row (HELD), and else in the team's row of a workspace. norm_parameters.wgsl adds those rows.

#include "norm_statistics.wgsl"

#for step in STEPS
var<private> weight_sums$step: mat2x4f;
var<private> bias_sums$step: mat2x4f;
#endfor

fn take_row(share: Share, team: u32) {
    let statistics = measure(share);
    let is_first = share.row == team;
    var level = 0.0;
    var along = 0.0;
    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        let pull$step = load8_dy(at_dy(share.index), at$step);
        let scale$step = load8_weight(weight.offset, at$step);
        let terms$step = times(pull$step, normalized(share, at$step, statistics));
        along += sum_of8(times(terms$step, scale$step));
        level += sum_of8(times(pull$step, scale$step));
    #if HELD
        weight_sums$step += terms$step;
        bias_sums$step += pull$step;
    #else
        let earlier$step = select(at$step, x.shape.w, is_first);
        store8_dweight(row_dweight(team), at$step, load8_dweight(row_dweight(team), earlier$step) + terms$step);
        #if CENTRED
        store8_dbias(row_dbias(team), at$step, load8_dbias(row_dbias(team), earlier$step) + pull$step);
        #endif
    #endif
#endfor
    }
    along = team_sum(along, params.team) / f32(x.shape.w);
#if CENTRED
    level = team_sum(level, params.team) / f32(x.shape.w);
#else
    level = 0.0;
#endif

    for (var column = share.first; column < x.shape.w; column += STEPS * share.step) {
#for step in STEPS
        let at$step = column + $step * share.step;
        let g$step = times(load8_dy(at_dy(share.index), at$step), load8_weight(weight.offset, at$step));
        let across$step = minus(g$step, level) - normalized(share, at$step, statistics) * along;
        store8_dx(at_dx(share.index), at$step, across$step * statistics.inverse);
#endfor
    }
}

fn main(group: u32, thread: u32) {
    let team = team_number(group, params.team);
    let teams = dweight.shape.z;
    let rows = x.shape.x * x.shape.y * x.shape.z;
#for step in STEPS
    weight_sums$step = mat2x4f();
    bias_sums$step = mat2x4f();
#endfor
    for (var start = 0u; start < rows; start += teams) {
        take_row(share_of_row(start + team, team < teams && start + team < rows, x.shape), team);
    }
#if HELD
    let share = share_of(group, x.shape);
    #for step in STEPS
    store8_dweight(row_dweight(team), share.first + $step * share.step, weight_sums$step);
        #if CENTRED
    store8_dbias(row_dbias(team), share.first + $step * share.step, bias_sums$step);
        #endif
    #endfor
#endif
}
