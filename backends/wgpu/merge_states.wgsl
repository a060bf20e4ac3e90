// Merges normalized attention results: outputs [S, T, H, D] and log_sums [S, T, H].
// A team of threads takes four columns of a row, and shares out the states.

#include "attention_states.wgsl"

// A row is a token and a head.
fn log_sum_of(row: u32, state: u32) -> f32 {
    return load_log_sums(at_log_sums(vec4u(0u, state, row / out.shape.z, row % out.shape.z)));
}

fn state_of(row: u32, state: u32) -> vec2f { return vec2f(log_sum_of(row, state), 1.0); }

// An empty state's values may be anything, NaN included.
fn values_of(row: u32, state: u32, column: u32) -> vec4f {
    let start = at_outputs(vec4u(state, row / out.shape.z, row % out.shape.z, 0u));
    let is_empty = bitcast<u32>(log_sum_of(row, state)) == 0xff800000u;
    return select(load4_outputs(start, column), vec4f(), is_empty);
}

fn main(group: u32, thread: u32) {
    let lane = thread & (params.team - 1u);
    let pieces = ceil_div(out.shape.w, 4u);
    let piece = team_number(group, params.team);
    // A spare team repeats the last row, since it has to reach the reductions.
    let row = min(piece / pieces, out.shape.y * out.shape.z - 1u);
    let column = 4u * (piece % pieces);
    let merged = merge_states(row, column, outputs.shape.x, -infinity(), params.team, lane);
    if lane == 0u && piece / pieces == row {
        store4_out(row_out(row), column, merged.values);
        if column == 0u {
            store_lse(at_lse(unravel(row, lse.shape)), merged.log_sum);
        }
    }
}
