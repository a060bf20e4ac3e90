// FP4 operands, decoded and scaled as they are loaded.

#include "blocks.wgsl"
#include "matmul_decoded.wgsl"

fn choose_entry(chosen: vec2u) {}

// Where a scale lies in the 128x4 layout.
fn swizzled_place(row: u32, run: u32) -> u32 {
    let tile = row / 128u * ceil_div(params.depth, 4u * run_length()) + run / 4u;
    return 512u * tile + 16u * (row & 31u) + 4u * ((row / 32u) & 3u) + (run & 3u);
}

#for name in a, b
fn scale_of_$name(row: u32, k: u32) -> f32 {
    let run = k / run_length();
    let linear = vec4u(0u, 0u, row, run);
    let place = select(linear, vec4u(0u, 0u, 0u, swizzled_place(row, run)), params.swizzled != 0u);
    return fp4_scale(bits_${name}_scale(at_${name}_scale(place)));
}

    #if TILED
fn four_of_$name(row: u32, group: u32, column: u32) -> vec4f {
    let k = 32u * group + column;
    if k >= params.depth {
        return vec4f();
    }
    let at = at_$name(vec4u(0u, 0u, row, 0u)) + k / 2u;
    let pairs = bits_$name(at) | (bits_$name(at + 1u) << 16u);
    return levels_of((pairs | (pairs << 4u)) & 0x0f0f0f0fu) * scale_of_$name(row, k);
}
    #else
// The even terms, and then the odd ones.
fn sixteen_of_$name(row: u32, group: u32, half: u32) -> Scaled {
    let k = 32u * group + 16u * half;
    let words = bits8_$name(at_$name(vec4u(0u, 0u, row, 0u)), k / 2u);
    let codes = vec4u(words[0], words[1], words[0] >> 4u, words[1] >> 4u) & vec4u(0x0f0f0f0fu);
    return Scaled(
        mat4x4f(levels_of(codes.x), levels_of(codes.y), levels_of(codes.z), levels_of(codes.w)),
        scale_of_$name(row, min(k, params.depth - 1u)),
    );
}
    #endif
#endfor

#if !TILED
fn half_of_a(row: u32, group: u32, half: u32) -> Scaled { return sixteen_of_a(row, group, half); }

fn half_of_b(row: u32, group: u32, half: u32) -> mat4x4f {
    let values = sixteen_of_b(row, group, half);
    return values.levels * values.scale;
}
#endif
