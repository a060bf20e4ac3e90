// Block formats to floats. The time goes to writing, so neighbouring threads take neighbouring
// values, eight each.

#include "blocks_read.wgsl"

fn main(group: u32, thread: u32) {
    let at = unravel(group * THREADS + thread, vec4u(out.shape.xyz, out.shape.w / 8u));
    if at.x >= out.shape.x {
        return;
    }
    let row = vec4u(at.xyz, 0u);
    let column = 8u * (at.w & 3u);
    let values = mat2x4f(
        four_in_blocks(at_a(row), at.w / 4u, column),
        four_in_blocks(at_a(row), at.w / 4u, column + 4u),
    );
    store8_out(at_out(row), 8u * at.w, values * params.factor);
}
