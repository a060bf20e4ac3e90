// read_k and read_v: eight elements of a row of K or V, zero past its end. With BLOCKS, the row is
// bytes: blocks of an f16 scale and 32 codes, at any alignment.

#for name in k, v
    #if BLOCKS
fn four_bytes_$name(index: u32) -> u32 {
    return shifted_word(word_$name(index / 4u), word_$name((index + 3u) / 4u), 8u * (index & 3u));
}

fn read_$name(row: u32, column: u32) -> mat2x4f {
        #if BLOCKS == q8_0
    let block = column / 32u * 34u;
    let codes = row + block + 2u + column % 32u;
        #else
    let block = column / 32u * 18u;
    let codes = row + block + 2u + column % 16u;
        #endif
    if block >= $name.shape.w {
        return mat2x4f();
    }
    let scale = from_f16(four_bytes_$name(row + block));
    let low = decode_codes(four_bytes_$name(codes), column);
    return mat2x4f(low, decode_codes(four_bytes_$name(codes + 4u), column)) * scale;
}
    #else
fn read_$name(row: u32, column: u32) -> mat2x4f { return load8_$name(row, column); }
    #endif
#endfor

#if BLOCKS == q8_0
fn decode_codes(word: u32, column: u32) -> vec4f {
    return vec4f(split_bytes(word ^ 0x80808080u)) - 128.0;
}
#elif BLOCKS == q4_0
// The low nibbles are a block's first sixteen elements, and the high ones its last.
fn decode_codes(word: u32, column: u32) -> vec4f {
    return vec4f(split_bytes((word >> ((column & 16u) / 4u)) & 0x0f0f0f0fu)) - 8.0;
}
#endif
