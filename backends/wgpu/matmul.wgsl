// out = a @ b for plain arrays, a tile a workgroup.
//
// Each operand arrives with its contiguous axis last: [.., M or N, K] if it runs along K, and
// [.., K, M or N] if not. The first axis of `out` counts splits of K as well as batch entries.

#include "matmul_tile.wgsl"

var<private> batch_of_a: vec2u;
var<private> batch_of_b: vec2u;
var<private> batch_of_out: vec2u;

#for name in a, b
fn block_of_$name(across: u32, k: u32) -> mat4x4f {
    let along_k = params.${name}_along_k != 0u;
    let corner = select(vec2u(k, across), vec2u(across, k), along_k);
    var block = mat4x4f();
    #for part in 4
    block[$part] = load4_$name(
        at_$name(vec4u(batch_of_$name, corner.x + $part, 0u)),
        select($name.shape.w, corner.y, corner.x + $part < $name.shape.z),
    );
    #endfor
    if along_k {
        return transpose(block);
    }
    return block;
}
#endfor

fn write_result(row: u32, column: u32, values: vec4f) {
    if row < out.shape.z {
        store4_out(at_out(vec4u(batch_of_out, row, 0u)), column, values);
    }
}

fn main(group: u32, thread: u32) {
    let work = unravel(group, params.work);
    batch_of_out = work.xy;
    batch_of_b = vec2u(work.x % params.outer, work.y);
    batch_of_a = vec2u(batch_of_b.x, work.y / params.ratio);
    let start = work.x / params.outer * params.run;
    multiply_tile(work.zw, start, min(start + params.run, params.depth), thread);
}
