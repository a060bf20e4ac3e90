// Decodes half a group of the blocks in `a` for matmul_decoded.wgsl: the sixteen values whose codes
// are adjacent in memory. Those of b that go with them are `matching_half`.

#include "blocks_read.wgsl"

fn matching_half(row: u32, group: u32, half: u32) -> mat4x4f {
    // The low nibbles are the first half of a run, and the high ones its second.
    let apart = select(run_length() / 2u, 8u, is_format(Q8_0));
    let first = 32u * group + (24u - apart) * half;
    return joined(load8_b(row, first), load8_b(row, first + apart));
}

// A word's bytes less `offset`. Each goes into the fraction of a power of two, since converting an
// integer is slower than arithmetic.
fn bytes_less(word: u32, offset: f32) -> vec4f {
    let powers = vec2f(0x1p23f, 0x1p15f).xyxy;
    let bytes = vec2u(word, word >> 16u).xxyy & vec2u(0xffu, 0xff00u).xyxy;
    return bitcast<vec4f>(bytes | bitcast<vec4u>(powers)) - (powers + offset);
}

fn half_in_blocks(row: u32, group: u32, half: u32) -> Scaled {
    let nvfp4 = is_format(NVFP4);
    let block = row + (group >> u32(nvfp4)) * block_bytes();
    let run = select(0u, 2u * (group & 1u) + half, nvfp4);
    let start = block + codes_at() + select(8u, 16u, is_format(Q8_0)) * select(half, run, nvfp4);
    let shift = 8u * (start & 3u);
    let middle = word_a(start / 4u + 1u);
    let low = shifted_word(word_a(start / 4u), middle, shift);
    let high = shifted_word(middle, word_a((start + 7u) / 4u), shift);

    var codes = vec4u(low, high, low >> 4u, high >> 4u) & vec4u(0x0f0f0f0fu);
    if is_format(Q8_0) {
        let later = word_a(start / 4u + 3u);
        let third = shifted_word(word_a(start / 4u + 2u), later, shift);
        let fourth = shifted_word(later, word_a((start + 15u) / 4u), shift);
        codes = vec4u(low, high, third, fourth) ^ vec4u(0x80808080u);
    }
    if has_fifth_bits() {
        let bits = vec4u(four_bytes(block + codes_at() - 4u) >> (8u * half));
        codes |= fifth_bits_of(bits >> vec4u(0u, 4u, 16u, 20u));
    }

    let head = four_bytes(block);
    let fields = from2_f16(head);
    let offset = select(code_offset(), 128.0, is_format(Q8_0));
    var result = Scaled(mat4x4f(), fields.x);
#for part in 4
    if has_minimum() {
        result.levels[$part] = vec4f(split_bytes(codes[$part])) * fields.x + fields.y;
    } else if is_fp4() | is_format(IQ4_NL) {
        result.levels[$part] = levels_of(codes[$part]);
    } else {
        result.levels[$part] = bytes_less(codes[$part], offset);
    }
#endfor
    if is_fp4() {
        result.scale = fp4_scale((head >> (8u * run)) & 0xffu);
    } else if has_minimum() {
        result.scale = 1.0;
    }
    return result;
}
