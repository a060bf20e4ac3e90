// Weights in blocks times activations, which arrive as [.., N, K].

#include "matmul_decoded.wgsl"

var<private> entry_of_b: vec2u;

fn choose_entry(chosen: vec2u) { entry_of_b = chosen; }

fn start_of_a(row: u32) -> u32 {
    return at_a(vec4u(entry_of_b.x, entry_of_b.y / params.ratio, row, 0u));
}

#if TILED
    #include "blocks_read.wgsl"

fn four_of_a(row: u32, group: u32, column: u32) -> vec4f {
    return four_in_blocks(start_of_a(row), group, column);
}

fn four_of_b(row: u32, group: u32, column: u32) -> vec4f {
    return load4_b(at_b(vec4u(entry_of_b, row, 0u)), 32u * group + column);
}
#else
    #include "blocks_halves.wgsl"

fn half_of_a(row: u32, group: u32, half: u32) -> Scaled {
    return half_in_blocks(start_of_a(row), group, half);
}

fn half_of_b(row: u32, group: u32, half: u32) -> mat4x4f {
    return matching_half(at_b(vec4u(entry_of_b, row, 0u)), group, half);
}
#endif
