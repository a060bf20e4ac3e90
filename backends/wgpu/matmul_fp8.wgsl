// fp8 operands, scaled as they are loaded. Both arrive as [rows, K], and so do their scales.
// A shift takes a row to its row of scales.

#include "matmul_decoded.wgsl"

fn choose_entry(chosen: vec2u) {}

#for name in a, b
fn four_of_$name(row: u32, group: u32, column: u32) -> vec4f {
    let place = vec4u(0u, 0u, row >> params.${name}_shift, group / 4u);
    let values = load4_$name(at_$name(vec4u(0u, 0u, row, 0u)), 32u * group + column);
    return values * load_${name}_scale(at_${name}_scale(place));
}
#endfor
