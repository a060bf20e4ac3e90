// Each use of an expert by a token is one batch entry: that expert's matrix times one vector.
// Tokens are not gathered by expert, so only the caches let them share its weights.

#include "matmul_decoded.wgsl"

var<private> expert: u32;
var<private> vector: u32;

fn choose_entry(chosen: vec2u) {
    expert = u32(load_ids(at_ids(vec4u(0u, 0u, chosen))));
    vector = at_b(vec4u(0u, chosen, 0u));
}

fn start_of_a(row: u32) -> u32 { return at_a(vec4u(0u, expert, row, 0u)); }

#if a == u8
    #include "blocks_halves.wgsl"

fn half_of_a(row: u32, group: u32, half: u32) -> Scaled {
    return half_in_blocks(start_of_a(row), group, half);
}

fn half_of_b(row: u32, group: u32, half: u32) -> mat4x4f {
    return matching_half(vector, group, half);
}
#else
    #for name in a, b
fn sixteen_of_$name(row: u32, first: u32) -> mat4x4f {
    return joined(load8_$name(row, first), load8_$name(row, first + 16u));
}
    #endfor

fn half_of_a(row: u32, group: u32, half: u32) -> Scaled {
    return Scaled(sixteen_of_a(start_of_a(row), 32u * group + 8u * half), 1.0);
}

fn half_of_b(row: u32, group: u32, half: u32) -> mat4x4f {
    return sixteen_of_b(vector, 32u * group + 8u * half);
}
#endif
