// Finishes attention: merges the splits that attention_tile.wgsl left in `partials`, adds the sink,
// and writes the output and its log-sum-exp. A team of threads takes four columns of a row.

#include "attention_states.wgsl"

fn values_of(row: u32, state: u32, column: u32) -> vec4f {
    return load4_partials(at_partials(vec4u(0u, row, state, 0u)), column);
}

fn state_of(row: u32, state: u32) -> vec2f {
    return values_of(row, state, partials.shape.w - 4u).xy;
}

fn main(group: u32, thread: u32) {
    let team = params.team;
    let lane = thread & (team - 1u);
    let piece = team_number(group, team);
    let pieces = partials.shape.w / 4u - 1u;
    // A spare team repeats the last row, since it has to reach the reductions.
    let row = min(piece / pieces, partials.shape.y - 1u);
    let column = 4u * (piece % pieces);
    let index = unravel_row(row, out.shape);
    let given_sink = load_sinks(at_sinks(vec4u(0u, 0u, 0u, index.y)));
    let sink = select(-infinity(), given_sink, params.has_sinks != 0u);
    let merged = merge_states(row, column, partials.shape.z, sink, team, lane);
    if lane == 0u && piece / pieces == row {
        store4_out(at_out(index), column, merged.values * params.v_scale);
        if column == 0u {
            store_lse(at_lse(vec4u(0u, index.xyz)), merged.log_sum);
        }
    }
}
