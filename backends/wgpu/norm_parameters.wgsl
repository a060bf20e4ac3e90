// A norm's parameter gradient: the sum of the rows of `parts`, one from each team, in a fixed order.
// A workgroup takes eight columns, the narrowest strip that wastes no bytes of a memory sector.

#include "reduce.wgsl"

fn main(group: u32, thread: u32) {
    let column = 8u * group;
    var sums = mat2x4f();
    for (var row = thread; row < parts.shape.z; row += THREADS) {
        sums += load8_parts(row_parts(row), column);
    }
    sums = mat2x4f(team_sum4(sums[0], THREADS), team_sum4(sums[1], THREADS));
    if thread == 0u {
        store8_out(out.offset, column, sums);
    }
}
