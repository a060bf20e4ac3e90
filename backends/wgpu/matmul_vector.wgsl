// A matrix times a few vectors: out[m, n] = the sum over k of a[m, k] * b[n, k].
//
// The time is that of reading a, so each element is loaded once for all COLUMNS vectors. A team
// takes QUADS quads of four rows, and its threads take turns along K, eight terms at a time. The
// rows of a quad are the components of a vec4f, so they share every load of b and one reduction.

#include "reduce.wgsl"

// For each quad, its four rows at each of eight values of k.
alias Block = array<array<vec4f, 8>, QUADS>;

#if ALONG_K
fn read_block(batch: vec2u, row: u32, k: u32) -> Block {
    var block = Block();
    #for quad in QUADS
        #for part in 4
    let row${quad}_$part = min(row + 4 * $quad + $part, a.shape.z - 1u);
    let run${quad}_$part = load8_a(at_a(vec4u(batch, row${quad}_$part, 0u)), k);
        #endfor
        #for term in 8
            #for part in 4
    block[$quad][$term][$part] = run${quad}_$part[$term / 4][$term % 4];
            #endfor
        #endfor
    #endfor
    return block;
}
#else
// Here a is [.., K, M], and one load spans the team's two quads.
fn read_block(batch: vec2u, row: u32, k: u32) -> Block {
    var block = Block();
    #for term in 8
    let column$term = select(a.shape.w, row, k + $term < a.shape.z);
    let run$term = load8_a(at_a(vec4u(batch, k + $term, 0u)), column$term);
    block[0][$term] = run$term[0];
    block[1][$term] = run$term[1];
    #endfor
    return block;
}
#endif

fn main(group: u32, thread: u32) {
    let team = params.team;
    let lane = thread & (team - 1u);
    let work = unravel(team_number(group, team), params.work);
    let batch_of_a = vec2u(work.x % params.outer, work.y / params.ratios.x);
    let batch_of_b = vec2u(batch_of_a.x, work.y / params.ratios.y);
    let row = work.z * 4u * QUADS;
    let first_column = work.w * COLUMNS;
    // A spare team lands in a split past the end of K, and adds nothing.
    let start = work.x / params.outer * params.run;
    let end = min(start + params.run, b.shape.w);

#for n in COLUMNS
    let vector$n = at_b(vec4u(batch_of_b, min(first_column + $n, b.shape.z - 1u), 0u));
#endfor
    var sums = array<vec4f, QUADS * COLUMNS>();
    for (var k = start + 8u * lane; k < end; k += 8u * team) {
        let block = read_block(batch_of_a, row, k);
#for n in COLUMNS
        let factors$n = load8_b(vector$n, k);
    #for quad in QUADS
        #for term in 8
        sums[$n * QUADS + $quad] += block[$quad][$term] * factors$n[$term / 4][$term % 4];
        #endfor
    #endfor
#endfor
    }

    // The loop below indexes a copy, so that `sums` itself can stay in registers.
    var results = sums;
    for (var item = 0u; item < QUADS * COLUMNS; item++) {
        let total = team_sum4(results[item], team);
        for (var part = lane; part < 4u; part += team) {
            let m = row + 4u * (item % QUADS) + part;
            let index = vec4u(work.xy, m, first_column + item / QUADS);
            if all(index < out.shape) {
                store_out(at_out(index), total[part]);
            }
        }
    }
}
