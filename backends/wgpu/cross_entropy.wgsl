// Cross-entropy, log(sum(exp(logits))) - logits[label], or given `dloss` its gradient.
//
// A team streams a row with a running maximum and sum. The gradient then goes through the row
// again. An ignored row is never read.

#include "row_team.wgsl"

fn exp8(values: mat2x4f) -> mat2x4f { return mat2x4f(exp(values[0]), exp(values[1])); }

// The row's largest logit, and the sum of exp(logit - largest), over columns up to `end`.
fn normalizer(share: Share, end: u32) -> vec2f {
    let row = at_logits(share.index);
    // Starting from a finite peak keeps -inf - -inf out of a share that is wholly banned.
    var peak = -LARGEST_F32;
    var sum = 0.0;
    for (var column = share.first; column < end; column += STEPS * share.step) {
        let lower = peak;
#for step in STEPS
        let at$step = column + $step * share.step;
        let values$step = within(load8_logits(row, at$step), at$step, end, -infinity());
        peak = max(peak, max_of(max(values$step[0], values$step[1])));
#endfor
        sum *= exp(lower - peak);
#for step in STEPS
        sum += sum_of8(exp8(minus(values$step, peak)));
#endfor
    }
    let top = team_max(peak, params.team);
    return vec2f(top, team_sum(sum * exp(peak - top), params.team));
}

fn main(group: u32, thread: u32) {
    let share = share_of(group, logits.shape);
    let place = vec4u(0u, 0u, 0u, min(share.row, params.rows - 1u));
    let label = load_labels(at_labels(place));
    let ignored = label == params.ignore_index;
    let whole = normalizer(share, select(logits.shape.w, 0u, ignored));
    let row = at_logits(share.index);

#if dloss
    let pull = load_dloss(at_dloss(place));
    for (var column = share.first; column < logits.shape.w; column += STEPS * share.step) {
    #for step in STEPS
        let at$step = column + $step * share.step;
        var values$step = mat2x4f();
        if !ignored {
            values$step = exp8(minus(load8_logits(row, at$step), whole.x)) * (pull / whole.y);
        #for half in 2
            let chosen$half = columns4(at$step + 4 * $half) == vec4u(u32(label));
            values$step[$half] -= select(vec4f(), vec4f(pull), chosen$half);
        #endfor
        }
        store8_out(at_out(share.index), at$step, values$step);
    #endfor
    }
#else
    if share.leads {
        // A label outside the vocabulary gives a NaN, and no read outside the row.
        var loss = select(not_a_number(), 0.0, ignored);
        if !ignored && u32(label) < logits.shape.w {
            let chosen = load_logits(row + u32(label) * logits.stride.w);
            loss = select((whole.x - chosen) + log(whole.y), whole.y, is_nan(whole.y));
        }
        store_out(at_out(place), loss);
    }
#endif
}
