// Decodes the blocks in the u8 array `a`, which may start at any byte.

#include "blocks.wgsl"

fn four_bytes(index: u32) -> u32 {
    return shifted_word(word_a(index / 4u), word_a((index + 3u) / 4u), 8u * (index & 3u));
}

// In each word, the product moves bit i of the low four to bit 4 of byte i.
fn fifth_bits_of(bits: vec4u) -> vec4u {
    return ((bits & vec4u(15u)) * 0x02040810u) & vec4u(0x10101010u);
}

// Four values of a row, from 32 * group + column. `column` is a multiple of four below 32.
fn four_in_blocks(row: u32, group: u32, column: u32) -> vec4f {
    let nvfp4 = is_format(NVFP4);
    let block = row + (group >> u32(nvfp4)) * block_bytes();
    let run = select(0u, 2u * (group & 1u) + column / 16u, nvfp4);
    // The low nibbles are the first half of a run, and the high ones its second.
    let half = run_length() / 2u;
    let place = select(run * half + (column & (half - 1u)), column, is_format(Q8_0));
    var codes = four_bytes(block + codes_at() + place);
    if !is_format(Q8_0) {
        codes = (codes >> select(0u, 4u, (column & half) != 0u)) & 0x0f0f0f0fu;
    }
    if has_fifth_bits() {
        codes |= fifth_bits_of(vec4u(four_bytes(block + codes_at() - 4u) >> column)).x;
    }
    if is_fp4() {
        return levels_of(codes) * fp4_scale(bits_a(block + run));
    }
    let fields = from2_f16(four_bytes(block));
    if has_minimum() {
        return levels_of(codes) * fields.x + fields.y;
    }
    return levels_of(codes) * fields.x;
}
