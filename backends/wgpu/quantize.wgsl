// Floats to block formats, with the steps of ggml's reference quantizers. iq4_nl gets no search
// for a better scale.
//
// A thread encodes one block into workgroup memory. Any four blocks are a whole number of words,
// so the four threads that have them then store those words together.

#include "blocks.wgsl"

// A byte in each entry. The odd length spreads the threads over the banks.
var<workgroup> staged: array<array<u32, 37>, THREADS>;

fn put_bytes(at: u32, bytes: vec4u, count: u32) {
#for i in 4
    if $i < count {
        staged[thread_index][at + $i] = bytes[$i];
    }
#endfor
}

// Division may be 2.5 ULP off, and a scale that is a power of two must come out as one.
fn quotient(dividend: f32, divisor: f32) -> f32 {
    let first = dividend / divisor;
    return first + fma(-first, divisor, dividend) / divisor;
}

// Writes a run's scale and any minimum, and returns both as they are to be used.
fn choose_scale(row: u32, first: u32, run: u32) -> vec2f {
    var peak = 0.0;
    var least = LARGEST_F32;
    var most = -LARGEST_F32;
    for (var column = 0u; column < run_length(); column += 4u) {
        let values = load4_x(row, first + column) * params.factor;
#for i in 4
        peak = select(peak, values[$i], abs(values[$i]) > abs(peak));
        least = min(least, values[$i]);
        most = max(most, values[$i]);
#endfor
    }
    if is_fp4() {
        let exponent = max(bitcast<u32>(abs(peak)) >> 23u, 2u) - 2u;
        let code = select(exponent, to_e4m3(min(quotient(abs(peak), 6.0), 448.0)), is_format(NVFP4));
        staged[thread_index][run] = code;
        return vec2f(fp4_scale(code), 0.0);
    }
    var fields = vec2f(quotient(select(-peak, abs(peak), is_format(Q8_0)), 127.0), 0.0);
    if has_minimum() {
        fields = vec2f(quotient(most - least, last_code()), least);
    } else if code_offset() != 0.0 {
        fields.x = peak * select(-0.125, -0.0625, has_fifth_bits());
    }
    put_bytes(0u, split_bytes(to4_f16(fields.xyxy)[0]), select(2u, 4u, has_minimum()));
    return fields;
}

fn last_code() -> f32 { return select(15.0, 31.0, has_fifth_bits()); }

// The codes of values, given in steps of their scale.
fn codes_of(steps: vec4f) -> vec4u {
    if is_format(Q8_0) {
        let whole = trunc(steps);
        return vec4u(vec4i(whole + trunc(2.0 * (steps - whole)))) & vec4u(0xffu);
    }
    if !(is_fp4() | is_format(IQ4_NL)) {
        return vec4u(min(steps + (code_offset() + 0.5), vec4f(last_code())));
    }
    // A binary search among the midpoints of the levels. In FP4 a tie goes toward zero.
    let doubled = 2.0 * select(steps, abs(steps), is_fp4());
    var codes = vec4u();
    for (var bit = select(8u, 4u, is_fp4()); bit > 0u; bit /= 2u) {
        let above = join_bytes(codes + bit)[0];
        let around = levels_of(above) + levels_of(above - 0x01010101u);
        codes += bit * vec4u(select(doubled >= around, doubled > around, is_fp4()));
    }
    return codes + 8u * u32(is_fp4()) * vec4u(steps < vec4f()) * min(codes, vec4u(1u));
}

fn encode_run(row: u32, first: u32, run: u32) {
    let fields = choose_scale(row, first, run);
    let inverse = select(1.0 / fields.x, 0.0, fields.x == 0.0);
    let half = run_length() / 2u;
    var fifth_bits = 0u;
    for (var column = 0u; column < half; column += 4u) {
        let low = codes_of((load4_x(row, first + column) * params.factor - fields.y) * inverse);
        let later = load4_x(row, first + half + column);
        let high = codes_of((later * params.factor - fields.y) * inverse);
        let at = codes_at() + run * half + column;
        if is_format(Q8_0) {
            put_bytes(at, low, 4u);
            put_bytes(at + half, high, 4u);
        } else {
            put_bytes(at, (low & vec4u(15u)) | ((high & vec4u(15u)) << vec4u(4u)), 4u);
        }
        fifth_bits |= dot(low / 16u + ((high / 16u) << vec4u(16u)), vec4u(1, 2, 4, 8)) << column;
    }
    if has_fifth_bits() {
        put_bytes(codes_at() - 4u, split_bytes(fifth_bits), 4u);
    }
}

fn main(group: u32, thread: u32) {
    let count = x.shape.w / block_size();
    let at = unravel(group * THREADS + thread, vec4u(x.shape.xyz, 4u * ceil_div(count, 4u)));
    let row = vec4u(at.xyz, 0u);
    if at.x < x.shape.x && at.w < count {
        for (var run = 0u; run * run_length() < block_size(); run++) {
            encode_run(at_x(row), at.w * block_size() + run * run_length(), run);
        }
    }
    workgroupBarrier();
    if at.x >= x.shape.x {
        return;
    }
    let size = block_bytes();
    for (var byte = 4u * (thread & 3u); byte < 4u * size; byte += 16u) {
        let owner = (thread & ~3u) + columns4(byte) / size;
        let place = columns4(byte) % size;
        var bytes = vec4u();
#for i in 4
        bytes[$i] = staged[owner[$i]][place[$i]];
#endfor
        store4_out(at_out(row), (at.w & ~3u) * size + byte, bytes);
    }
}
