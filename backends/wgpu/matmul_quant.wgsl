// Weights in blocks times activations, which arrive as [.., N, K].

#include "blocks_read.wgsl"
#include "matmul_decoded.wgsl"

var<private> entry_of_b: vec2u;

fn choose_entry(chosen: vec2u) { entry_of_b = chosen; }

fn four_of_a(row: u32, group: u32, column: u32) -> vec4f {
    let start = at_a(vec4u(entry_of_b.x, entry_of_b.y / params.ratio, row, 0u));
    return four_in_blocks(start, group, column);
}

fn four_of_b(row: u32, group: u32, column: u32) -> vec4f {
    return load4_b(at_b(vec4u(entry_of_b, row, 0u)), 32u * group + column);
}
