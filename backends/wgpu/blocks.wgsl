// GGUF block formats: where their fields lie, and the levels of their codes.
// FORMAT is a format's number, or 0 to leave it to params.format.

const Q4_0 = 1u;
const Q4_1 = 2u;
const Q5_0 = 3u;
const Q5_1 = 4u;
const Q8_0 = 5u;
const IQ4_NL = 6u;
const MXFP4 = 7u;
const NVFP4 = 8u;

fn is_format(format: u32) -> bool { return select(params.format, FORMAT, FORMAT != 0u) == format; }
fn is_fp4() -> bool { return is_format(MXFP4) | is_format(NVFP4); }
fn has_minimum() -> bool { return is_format(Q4_1) | is_format(Q5_1); }
fn has_fifth_bits() -> bool { return is_format(Q5_0) | is_format(Q5_1); }

// The values in a block, and how many of them share a scale.
fn block_size() -> u32 { return select(32u, 64u, is_format(NVFP4)); }
fn run_length() -> u32 { return select(32u, 16u, is_format(NVFP4)); }

fn codes_at() -> u32 {
    let others = 2u + 2u * u32(has_minimum()) + 4u * u32(has_fifth_bits());
    return select(others, block_size() / run_length(), is_fp4());
}

fn block_bytes() -> u32 { return codes_at() + select(block_size() / 2u, 32u, is_format(Q8_0)); }

// What a code exceeds its level by, in the 4-bit and 5-bit formats with even steps.
fn code_offset() -> f32 { return 8.0 * f32(is_format(Q4_0)) + 16.0 * f32(is_format(Q5_0)); }

// The levels of four codes, a byte each.
fn levels_of(codes: u32) -> vec4f {
    if is_fp4() {
        // As an f16, a code's three low bits are the value times 2^-14.
        let high = ((codes << 4u) & 0x80808080u) | ((codes << 1u) & 0x0e0e0e0eu);
        return from4_e5m2(high) * 16384.0;
    }
    if is_format(IQ4_NL) {
        let each = split_bytes(codes);
        let odd = (each & vec4u(4u)) != vec4u();
        let low = select(vec4u(0x3f2d1801u), vec4u(0x766a5d4fu), odd);
        let high = select(vec4u(0xa6998d81u), vec4u(0xf1d9c5b5u), odd);
        let words = select(low, high, each >= vec4u(8u));
        return vec4f((words >> (8u * (each & vec4u(3u)))) & vec4u(0xffu)) - 128.0;
    }
    if is_format(Q8_0) {
        return vec4f(split_bytes(codes ^ 0x80808080u)) - 128.0;
    }
    return vec4f(split_bytes(codes)) - code_offset();
}

// The scale that a byte holds: e4m3 for nvfp4, and a bare exponent for mxfp4.
fn fp4_scale(code: u32) -> f32 {
    return select(bitcast<f32>(code << 23u), from_e4m3(code), is_format(NVFP4));
}
