// out[m, n] = factor * the sum over k of a[m, k] * b[n, k], for operands that must be decoded.
// The first axis of `out` counts splits of K as well as batch entries. The including file defines:
//
//   fn choose_entry(entry: vec2u)   called first
//
// With TILED, the four terms from k = 32 * group + column:
//
//   fn four_of_a(row: u32, group: u32, column: u32) -> vec4f
//   fn four_of_b(row: u32, group: u32, column: u32) -> vec4f
//
// Without, half 0 or 1 of a group: any sixteen of its terms, the same ones for both operands:
//
//   fn half_of_a(row: u32, group: u32, half: u32) -> Scaled
//   fn half_of_b(row: u32, group: u32, half: u32) -> mat4x4f
//
// They get only rows that exist. They must give zeros past the end of K, within its last group.

// Sixteen values, whose common scale is applied once to their sum of products.
struct Scaled {
    levels: mat4x4f,
    scale: f32,
}

fn joined(first: mat2x4f, second: mat2x4f) -> mat4x4f {
    return mat4x4f(first[0], first[1], second[0], second[1]);
}

var<private> entry_of_out: vec2u;

// Returns the first term of this split, and the one after its last.
fn begin(entry: vec2u) -> vec2u {
    entry_of_out = entry;
    choose_entry(vec2u(entry.x % params.outer, entry.y));
    let start = entry.x / params.outer * params.run;
    return vec2u(start, min(start + params.run, params.depth));
}

#if TILED
    #include "matmul_tile.wgsl"

fn last_row_a() -> u32 { return out.shape.z - 1u; }
fn last_row_b() -> u32 { return out.shape.w - 1u; }

    #for name in a, b
fn block_of_$name(first: u32, k: u32) -> mat4x4f {
    var block = mat4x4f();
        #for part in 4
    block[$part] = four_of_$name(min(first + $part, last_row_$name()), k / 32u, k & 31u);
        #endfor
    return transpose(block);
}
    #endfor

fn write_result(row: u32, column: u32, values: vec4f) {
    if row < out.shape.z {
        store4_out(at_out(vec4u(entry_of_out, row, 0u)), column, values * params.factor);
    }
}

fn main(group: u32, thread: u32) {
    let work = unravel(group, params.work);
    let terms = begin(work.xy);
    multiply_tile(work.zw, terms.x, terms.y, thread);
}
#else
    #include "reduce.wgsl"

fn sum_of_products(left: mat4x4f, right: mat4x4f) -> f32 {
    var sum = 0.0;
    #for term in 16
    sum += left[$term / 4][$term % 4] * right[$term / 4][$term % 4];
    #endfor
    return sum;
}

// A team takes ROWS rows, up to four, and COLUMNS columns, so each weight is decoded once. Two
// threads share a group.
fn main(group: u32, thread: u32) {
    let team = params.team;
    let lane = thread & (team - 1u);
    let work = unravel(team_number(group, team), params.work);
    // A spare team lands in a split past the end of K, and adds nothing.
    let terms = begin(work.xy);
    let corner = work.zw * vec2u(ROWS, COLUMNS);
    let rows = min(columns4(corner.x), vec4u(out.shape.z - 1u));
    let half = lane & 1u;
    #for n in COLUMNS
    let vector$n = min(corner.y + $n, out.shape.w - 1u);
    #endfor

    var sums = array<vec4f, COLUMNS>();
    for (var k = terms.x / 32u + lane / 2u; 32u * k < terms.y; k += team / 2u) {
    #for m in ROWS
        let weights$m = half_of_a(rows[$m], k, half);
    #endfor
    #for n in COLUMNS
        let factors$n = half_of_b(vector$n, k, half);
        #for m in ROWS
        sums[$n][$m] += sum_of_products(weights$m.levels, factors$n) * weights$m.scale;
        #endfor
    #endfor
    }

    // The loop below indexes a copy, so that `sums` itself can stay in registers.
    var results = sums;
    for (var n = 0u; n < COLUMNS; n++) {
        let total = team_sum4(results[n], team) * params.factor;
        let index = vec4u(work.xy, corner + vec2u(lane, n));
        if lane < ROWS && all(index < out.shape) {
            store_out(at_out(index), total[lane]);
        }
    }
}
#endif
