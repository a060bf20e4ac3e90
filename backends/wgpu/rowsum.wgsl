// The sum of each row, or with `params.root` its square root.
//
// A team sums `params.length` columns of a row, WIDTH a load, and `out` has a column for each such
// chunk. Where a row has several, their sums are summed again by another dispatch.

#include "reduce.wgsl"

fn sums_of_load(row: u32, column: u32) -> vec4f {
#if WIDTH == 16
    let values = load16_x(row, column);
    return (values[0] + values[1]) + (values[2] + values[3]);
#else
    let values = load8_x(row, column);
    return values[0] + values[1];
#endif
}

fn main(group: u32, thread: u32) {
    let piece = team_number(group, params.team);
    let lane = thread & (params.team - 1u);
    let index = unravel(piece, out.shape);
    let row = at_x(vec4u(index.xyz, 0u));
    let start = index.w * params.length;
    let end = select(0u, min(start + params.length, x.shape.w), piece < params.rows);
    let step = WIDTH * params.team;

    var sums = vec4f();
    for (var column = start + WIDTH * lane; column < end; column += STEPS * step) {
#for step in STEPS
        let at$step = column + $step * step;
        sums += sums_of_load(row, select(x.shape.w, at$step, at$step < end));
#endfor
    }
    let sum = team_sum(sum_of(sums), params.team);
    if lane == 0u && piece < params.rows {
        store_out(at_out(index), select(sum, sqrt(sum), params.root != 0u && is_finite(sum)));
    }
}
