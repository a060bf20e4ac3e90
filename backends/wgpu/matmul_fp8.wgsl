// fp8 operands, scaled as they are loaded. Both arrive as [rows, K], and so do their scales.
// A shift takes a row to its row of scales.

#include "matmul_decoded.wgsl"

fn choose_entry(chosen: vec2u) {}

#for name in a, b
fn scale_of_$name(row: u32, group: u32) -> f32 {
    let place = vec4u(0u, 0u, row >> params.${name}_shift, group / 4u);
    return load_${name}_scale(at_${name}_scale(place));
}

    #if TILED
fn four_of_$name(row: u32, group: u32, column: u32) -> vec4f {
    let values = load4_$name(at_$name(vec4u(0u, 0u, row, 0u)), 32u * group + column);
    return values * scale_of_$name(row, group);
}
    #else
fn sixteen_of_$name(row: u32, group: u32, half: u32) -> Scaled {
    let values = load16_$name(at_$name(vec4u(0u, 0u, row, 0u)), 32u * group + 16u * half);
    return Scaled(values, scale_of_$name(row, group));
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
