// A team of threads that works on one row, eight columns a load. Short rows share a workgroup.
//
// A kernel passes over its row in a loop of STEPS loads at a time, so a row may have any length.
// Passes after the first find it in the cache. `params` has `team` and `rows`.

#include "reduce.wgsl"

// One thread's share of a row: its loads start at `first`, and lie `step` columns apart.
struct Share {
    row: u32,
    index: vec4u,
    first: u32,
    step: u32,
    leads: bool,
}

fn share_of_row(row: u32, has_row: bool, shape: vec4u) -> Share {
    let lane = thread_index & (params.team - 1u);
    // A spare team still has to reach the reductions, so it works past the end of a row.
    let first = select(shape.w, 8u * lane, has_row);
    return Share(row, unravel_row(row, shape), first, 8u * params.team, has_row && lane == 0u);
}

// Of the row that has the number of this thread's team.
fn share_of(group: u32, shape: vec4u) -> Share {
    let row = team_number(group, params.team);
    return share_of_row(row, row < params.rows, shape);
}

fn times(left: mat2x4f, right: mat2x4f) -> mat2x4f {
    return mat2x4f(left[0] * right[0], left[1] * right[1]);
}

fn minus(values: mat2x4f, amount: f32) -> mat2x4f {
    return mat2x4f(values[0] - amount, values[1] - amount);
}

fn sum_of8(values: mat2x4f) -> f32 { return sum_of(values[0] + values[1]); }

// The values of eight columns, with `fill` for those past the end of a row.
fn within(values: mat2x4f, column: u32, columns: u32, fill: f32) -> mat2x4f {
    return mat2x4f(
        select(vec4f(fill), values[0], columns4(column) < vec4u(columns)),
        select(vec4f(fill), values[1], columns4(column + 4u) < vec4u(columns)),
    );
}
