// Each use of an expert by a token is one batch entry: that expert's matrix times one vector.
// Tokens are not gathered by expert, so only the caches let them share its weights.

#include "matmul_decoded.wgsl"

var<private> expert: u32;
var<private> vector: u32;

fn choose_entry(chosen: vec2u) {
    expert = u32(load_ids(at_ids(vec4u(0u, 0u, chosen))));
    vector = at_b(vec4u(0u, chosen, 0u));
}

#if a == u8
    #include "blocks_read.wgsl"
#endif

fn four_of_a(row: u32, group: u32, column: u32) -> vec4f {
    let start = at_a(vec4u(0u, expert, row, 0u));
#if a == u8
    return four_in_blocks(start, group, column);
#else
    return load4_a(start, 32u * group + column);
#endif
}

fn four_of_b(row: u32, group: u32, column: u32) -> vec4f {
    return load4_b(vector, 32u * group + column);
}
