// What the backward passes need of each query: the shift that turns its logits into log P, and
// delta = sum(dy * y). A team of threads takes a query.

#include "reduce.wgsl"

fn main(group: u32, thread: u32) {
    let rows = y.shape.x * y.shape.y * y.shape.z;
    // A spare team repeats the last row, since it has to reach the reduction.
    let row = min(team_number(group, TEAM), rows - 1u);
    var sums = vec4f();
    for (var column = 4u * (thread % TEAM); column < y.shape.w; column += 4u * TEAM) {
        sums += load4_dy(row_dy(row), column) * load4_y(row_y(row), column);
    }
    let delta = team_sum(sum_of(sums), TEAM);
    if thread % TEAM == 0u && team_number(group, TEAM) == row {
        // A finite shift keeps -inf - -inf out of a row that sees no key.
        let shift = max(load_lse(at_lse(unravel(row, lse.shape))), -LARGEST_F32);
        store_terms(row_terms(row), shift);
        store_terms(row_terms(row) + 1u, delta);
    }
}
