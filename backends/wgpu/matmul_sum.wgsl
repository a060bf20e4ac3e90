// Adds up the partial products of a split K, which are stacked along the first axis.
// A team of threads takes each element.

#include "reduce.wgsl"

fn main(group: u32, thread: u32) {
    let team = params.team;
    let index = unravel(team_number(group, team), out.shape);
    let lane = thread & (team - 1u);
    var sum = 0.0;
    for (var at = index.x + lane * out.shape.x; at < partials.shape.x; at += team * out.shape.x) {
        sum += load_partials(at_partials(vec4u(at, index.yzw)));
    }
    sum = team_sum(sum, team);
    if lane == 0u && index.x < out.shape.x {
        store_out(at_out(index), sum);
    }
}
