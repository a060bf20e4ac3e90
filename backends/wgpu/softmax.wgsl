// out = softmax(x * scale + mask + alibi) over the last axis.
//
// A team of threads holds a row in registers, STEPS loads of eight each, so x is read once and
// short rows share a workgroup. A longer row is cut into segments and takes two dispatches: the
// first measures each segment's peak and sum, and the second combines those and writes.

#include "reduce.wgsl"

// What ALiBi adds to eight logits of the row at `index`, for a slope of one.
fn distances(index: vec4u, column: u32) -> mat2x4f {
    let first = columns4(column) - (index.z + x.shape.w - x.shape.z);
    return mat2x4f(vec4f(vec4i(first)), vec4f(vec4i(first + 4u)));
}

// Logits past the end of the row become -inf, and so get no weight.
fn cut_off(values: vec4f, column: u32) -> vec4f {
    let columns = select(columns4(column), vec4u(column), x_is_aligned);
    return select(vec4f(-infinity()), values, columns < vec4u(x.shape.w));
}

fn main(group: u32, thread: u32) {
    let team = params.team;
    let lane = thread & (team - 1u);
    let combining = params.segments > 1u && params.measuring == 0u;
    // The second dispatch starts from the end, which the first left in the cache.
    let number = team_number(group, team);
    let piece = select(number, params.rows * params.segments - 1u - number, combining);
    let row = piece / params.segments;
    let index = unravel_row(row, x.shape);
    // A spare team still has to reach the reductions, so it works past the end of a row.
    let start = (piece % params.segments * team * STEPS + lane) * 8u;
    let first = select(x.shape.w, start, row < params.rows);

    // No branch lies between the loads, so they are all in flight together.
    let slope = load_alibi(at_alibi(vec4u(0u, 0u, 0u, index.y)));
#for step in STEPS
    let column$step = first + $step * 8u * team;
    var values$step = load8_x(at_x(index), column$step) * params.scale;
#endfor
    if slope != 0.0 {
#for step in STEPS
        values$step += slope * distances(index, column$step);
#endfor
    }

    // Starting from a finite peak keeps -inf - -inf out of a row that is wholly masked.
    var peak = -LARGEST_F32;
#for step in STEPS
    #if mask
    values$step += load8_mask(at_mask(index), column$step);
    #endif
    values$step[0] = cut_off(values$step[0], column$step);
    values$step[1] = cut_off(values$step[1], column$step + 4u);
    peak = max(peak, max_of(max(values$step[0], values$step[1])));
#endfor
    // Each segment's peak and sum, of which only the second dispatch reads any.
    let measures = partials.offset + 2u * row * params.segments;
    let measures_end = measures + select(0u, 2u * params.segments, combining);
    for (var at = measures + 2u * lane; at < measures_end; at += 2u * team) {
        peak = max(peak, load_partials(at));
    }
    peak = team_max(peak, team);

    var sum = 0.0;
#for step in STEPS
    values$step = mat2x4f(exp(values$step[0] - peak), exp(values$step[1] - peak));
    sum += sum_of(values$step[0] + values$step[1]);
#endfor
    sum = select(sum, 0.0, combining);
    for (var at = measures + 2u * lane; at < measures_end; at += 2u * team) {
        sum += load_partials(at + 1u) * exp(load_partials(at) - peak);
    }
    sum = team_sum(sum, team);

    if params.measuring != 0u {
        if lane < 2u {
            store_partials(partials.offset + 2u * piece + lane, select(sum, peak, lane == 0u));
        }
        return;
    }
    // The peak's own weight is one, so the sum is below a half only where it is zero.
    let factor = select(1.0 / max(sum, 0.5), sum, is_nan(sum));
#for step in STEPS
    store8_out(at_out(index), column$step, values$step * factor);
#endfor
}
