// out = softmax(x * scale + mask + alibi) over the last axis.
//
// A team of threads holds a row in registers, STEPS loads of eight each, so x is read once and
// short rows share a workgroup. A longer row is cut into segments and takes two dispatches: the
// first measures each segment's peak and sum, and the second combines those and writes.

#include "reduce.wgsl"

// Eight logits of the row at `index`. Those past its end are -inf, and so get no weight.
fn logits(index: vec4u, slope: f32, column: u32) -> mat2x4f {
    var values = load8_x(at_x(index), column) * params.scale;
    if slope != 0.0 {
        let position = index.z + x.shape.w - x.shape.z;
#for half in 2
        values[$half] += slope * vec4f(vec4i(columns4(column + 4 * $half) - position));
#endfor
    }
#if mask
    values += load8_mask(at_mask(index), column);
#endif
#for half in 2
    let inside$half = columns4(column + 4 * $half) < vec4u(x.shape.w);
    values[$half] = select(vec4f(-infinity()), values[$half], inside$half);
#endfor
    return values;
}

#if partials
// The peak and the sum of a whole row, from those of its segments.
fn combine_segments(row: u32, lane: u32) -> vec2f {
    let first = row_partials(row * params.segments);
    var peak = -LARGEST_F32;
    for (var segment = lane; segment < params.segments; segment += params.team) {
        peak = max(peak, load_partials(first + 2u * segment));
    }
    peak = team_max(peak, params.team);
    var sum = 0.0;
    for (var segment = lane; segment < params.segments; segment += params.team) {
        let at = first + 2u * segment;
        sum += load_partials(at + 1u) * exp(load_partials(at) - peak);
    }
    return vec2f(peak, team_sum(sum, params.team));
}
#endif

fn main(group: u32, thread: u32) {
    let team = params.team;
    let lane = thread & (team - 1u);
    let piece = team_number(group, team);
    let row = piece / params.segments;
    let index = unravel_row(row, x.shape);
    let slope = load_alibi(at_alibi(vec4u(0u, 0u, 0u, index.y)));
    // A spare team still has to reach the reductions, so it works past the end of a row.
    let start = (piece % params.segments * team * STEPS + lane) * 8u;
    let first = select(x.shape.w, start, row < params.rows);

    // Starting from a finite peak keeps -inf - -inf out of a row that is wholly masked.
    var peak = -LARGEST_F32;
#for step in STEPS
    var values$step = logits(index, slope, first + $step * 8u * team);
    peak = max(peak, max_of(max(values$step[0], values$step[1])));
#endfor
    peak = team_max(peak, team);

    var sum = 0.0;
#for step in STEPS
    values$step = mat2x4f(exp(values$step[0] - peak), exp(values$step[1] - peak));
    sum += sum_of(values$step[0] + values$step[1]);
#endfor
    sum = team_sum(sum, team);

    var factor = 1.0;
#if partials
    if params.measuring != 0u {
        if lane == 0u {
            store_partials(row_partials(piece), peak);
            store_partials(row_partials(piece) + 1u, sum);
        }
        return;
    }
    let whole = combine_segments(row, lane);
    factor = exp(peak - whole.x);
    sum = whole.y;
#endif
    // The peak's own weight is one, so the sum is below a half only where it is zero.
    factor = select(factor / max(sum, 0.5), sum, is_nan(sum));
#for step in STEPS
    store8_out(at_out(index), first + $step * 8u * team, values$step * factor);
#endfor
}
