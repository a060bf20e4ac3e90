// Number formats, to and from their bits. WGSL has no bf16 or fp8 and promises little about f16,
// so this is integer arithmetic: it rounds to nearest even and keeps subnormals, inf and NaN.
//
// from_F and to_F convert one value in the low bits of a word. from4_F and to4_F convert four
// values and the 1, 2 or 4 words that they fill.

const LARGEST_F32 = 0x1.fffffep+127f;

// A compiler may assume that floats are finite, so these look at the bits.
fn is_nan(value: f32) -> bool { return (bitcast<u32>(value) & 0x7fffffffu) > 0x7f800000u; }
fn is_finite(value: f32) -> bool { return (bitcast<u32>(value) & 0x7fffffffu) < 0x7f800000u; }
fn is_nan4(values: vec4f) -> vec4<bool> { return magnitude_bits(values) > vec4u(0x7f800000u); }
fn magnitude_bits(values: vec4f) -> vec4u { return bitcast<vec4u>(values) & vec4u(0x7fffffffu); }

fn split_bytes(word: u32) -> vec4u {
    return (vec4u(word) >> vec4u(0u, 8u, 16u, 24u)) & vec4u(0xffu);
}

fn join_bytes(bytes: vec4u) -> array<u32, 1> {
    return array(bytes.x | (bytes.y << 8u) | (bytes.z << 16u) | (bytes.w << 24u));
}

// The 32 bits that start `shift` bits, from 0 to 31, into a pair of words.
fn shifted_word(low: u32, high: u32, shift: u32) -> u32 {
    return (low >> shift) | ((high << 1u) << (31u - shift));
}

fn join_halves(halves: vec4u) -> array<u32, 2> {
    return array(halves.x | (halves.y << 16u), halves.z | (halves.w << 16u));
}

// Drops the low bits, rounding to nearest even.
fn round_off(bits: vec4u, dropped: u32) -> vec4u {
    let odd = (bits >> vec4u(dropped)) & vec4u(1u);
    return (bits + odd + ((1u << (dropped - 1u)) - 1u)) >> vec4u(dropped);
}

// The codes of a format of `width` bits. `overflow` is the code of a value that is too large.
fn narrow_float(values: vec4f, width: u32, fraction: u32, bias: u32, overflow: u32) -> vec4u {
    let magnitude = magnitude_bits(values);
    let smallest_normal = vec4u((128u - bias) << 23u);
    let normal = round_off(magnitude - ((127u - bias) << 23u), 23u - fraction);
    let per_subnormal = bitcast<f32>((126u + bias + fraction) << 23u);
    let subnormal = vec4u(round(bitcast<vec4f>(min(magnitude, smallest_normal)) * per_subnormal));
    let code = select(min(normal, vec4u(overflow)), subnormal, magnitude < smallest_normal);
    let sign = 1u << (width - 1u);
    let signs = (bitcast<vec4u>(values) >> vec4u(32u - width)) & vec4u(sign);
    return select(code, vec4u(sign - 1u), is_nan4(values)) | signs;
}

#if NATIVE_F16
fn from2_f16(word: u32) -> vec2f { return unpack2x16float(word); }

fn to4_f16(values: vec4f) -> array<u32, 2> {
    return array(pack2x16float(values.xy), pack2x16float(values.zw));
}
#else
fn from2_f16(word: u32) -> vec2f {
    let magnitude = vec2u(word, word >> 16u) & vec2u(0x7fffu);
    let rebias = select(vec2u(112u << 23u), vec2u(224u << 23u), magnitude >= vec2u(0x7c00u));
    let normal = (magnitude << vec2u(13u)) + rebias;
    let subnormal = bitcast<vec2u>(vec2f(magnitude) * 0x1p-24f);
    let signs = vec2u(word << 16u, word) & vec2u(0x80000000u);
    return bitcast<vec2f>(select(normal, subnormal, magnitude < vec2u(0x400u)) | signs);
}

fn to4_f16(values: vec4f) -> array<u32, 2> {
    return join_halves(narrow_float(values, 16u, 10u, 15u, 0x7c00u));
}
#endif

fn from4_f16(low: u32, high: u32) -> vec4f { return vec4f(from2_f16(low), from2_f16(high)); }
fn from_f16(bits: u32) -> f32 { return from2_f16(bits).x; }

fn from4_bf16(low: u32, high: u32) -> vec4f {
    return bitcast<vec4f>(vec4u(low << 16u, low & 0xffff0000u, high << 16u, high & 0xffff0000u));
}
fn from_bf16(bits: u32) -> f32 { return bitcast<f32>(bits << 16u); }

fn to4_bf16(values: vec4f) -> array<u32, 2> {
    let rounded = round_off(bitcast<vec4u>(values), 16u);
    return join_halves(select(rounded, vec4u(0x7fffu), is_nan4(values)));
}

// e5m2 is the high byte of an f16.
fn from4_e5m2(word: u32) -> vec4f {
    return from4_f16((word << 8u) & 0xff00ff00u, word & 0xff00ff00u).xzyw;
}
fn to4_e5m2(values: vec4f) -> array<u32, 1> {
    return join_bytes(narrow_float(values, 8u, 2u, 15u, 0x7cu));
}

// Bytes 1 and 3 as two f16 of 2^-8 their value. Only NaN's code carries into the exponent's top.
fn e4m3_as_f16(word: u32) -> u32 {
    let magnitude = (word >> 1u) & 0x3f803f80u;
    return (word & 0x80008000u) | magnitude | ((magnitude + 0x00800080u) & 0x40004000u);
}
fn from4_e4m3(word: u32) -> vec4f {
    return from4_f16(e4m3_as_f16(word << 8u), e4m3_as_f16(word)).xzyw * 256.0;
}
// e4m3 has no infinity, so a value that is too large becomes NaN. Clamp it first to saturate.
fn to4_e4m3(values: vec4f) -> array<u32, 1> {
    return join_bytes(narrow_float(values, 8u, 3u, 7u, 0x7fu));
}

#for format in f16, bf16
fn to_$format(value: f32) -> u32 { return to4_$format(vec4f(value))[0] & 0xffffu; }
#endfor

#for format in e4m3, e5m2
fn from_$format(bits: u32) -> f32 { return from4_$format(bits).x; }
fn to_$format(value: f32) -> u32 { return to4_$format(vec4f(value))[0] & 0xffu; }
#endfor

// The value in a word's low bits, in a format that is chosen at run time.
fn from_any(bits: u32, format: u32) -> f32 {
    let byte = select(bits << 8u, e4m3_as_f16(bits << 8u), format == 3u);
    let half = select(byte, bits, format == 1u);
    let narrow = from_f16(half) * select(1.0, 256.0, format == 3u);
    let wide = bitcast<f32>(select(bits, bits << 16u, format == 2u));
    let number = select(narrow, wide, format == 0u || format == 2u);
    return select(number, f32(bits & 0xffu), format == 5u);
}

#for format in f32, i32
fn from_$format(bits: u32) -> $format { return bitcast<$format>(bits); }
fn to_$format(value: $format) -> u32 { return bitcast<u32>(value); }
fn from4_$format(x: u32, y: u32, z: u32, w: u32) -> vec4<$format> {
    return bitcast<vec4<$format>>(vec4u(x, y, z, w));
}
fn to4_$format(values: vec4<$format>) -> vec4u { return bitcast<vec4u>(values); }
#endfor

#for format in u8, bool
fn from_$format(bits: u32) -> u32 { return bits; }
fn to_$format(value: u32) -> u32 { return value & 0xffu; }
fn from4_$format(word: u32) -> vec4u { return split_bytes(word); }
fn to4_$format(values: vec4u) -> array<u32, 1> { return join_bytes(values & vec4u(0xffu)); }
#endfor
