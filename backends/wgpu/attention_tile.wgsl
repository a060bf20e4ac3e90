// Attention with an online softmax, for prefill and decode alike.
//
// A workgroup takes QUADS quads of four query rows that share a KV head, and one split of the keys
// that those rows can see. Rows count heads first and then queries, so in decode they are a GQA
// group, which reads K and V once. The rows of a quad are the components of a vec4f.
//
// For each tile of THREADS keys, a thread first scores one key against every row. SHARE neighbours
// do that together, each taking some columns of all their keys, so that their loads are adjacent
// and a query that is read serves SHARE keys. Then threads regroup by eight columns of V, and add
// up the weighted values of a slice of the keys each. The result goes to `partials` unnormalized,
// with its peak and sum behind it, for attention_merge.wgsl to finish.
//
// The including file says where keys are:
//
//   fn key_count(batch: u32) -> u32
//   fn key_row(batch: u32, head: u32, key: u32) -> u32     a row of k; key is below key_count
//   fn value_row(batch: u32, head: u32, key: u32) -> u32   a row of v

#include "reduce.wgsl"
#include "attention_blocks.wgsl"

const ROWS = 4u * QUADS;
const RUN = 8u * SHARE * STEPS;  // elements of a key that are loaded together

struct Rows {
    position: vec4i,
    slope: vec4f,
    mask_row: vec4u,
}

var<workgroup> quad_rows: array<Rows, QUADS>;
// Scaled, and zero past the head size. In runs, since each variable index costs a bounds check.
// Within a run, what neighbours read at the same time is adjacent.
var<workgroup> queries: array<array<array<vec4f, RUN>, QUADS>, CAPACITY / RUN>;
var<workgroup> weights: array<array<vec4f, THREADS>, QUADS>;
var<workgroup> value_rows: array<u32, THREADS>;

var<private> batch: u32;
var<private> kv_head: u32;
var<private> first_row: u32;
var<private> sums: array<array<vec4f, 8>, QUADS>;  // for this thread's eight columns of V

// A quad's rows among those of the KV head. Spare rows repeat the last real one.
fn numbers_of(quad: u32) -> vec4u {
    return min(columns4(first_row + 4u * quad), vec4u(params.ratio * q.shape.z - 1u));
}

fn queries_of(quad: u32) -> vec4u { return numbers_of(quad) / params.ratio; }

fn heads_of(quad: u32) -> vec4u {
    return numbers_of(quad) + (kv_head - queries_of(quad)) * params.ratio;
}

// Where a quad's rows start in an array whose first axes are those of q.
fn rows_in(quad: u32, offset: u32, stride: vec4u) -> vec4u {
    return offset + batch * stride.x + heads_of(quad) * stride.y + queries_of(quad) * stride.z;
}

fn positions_of(quad: u32, keys: u32) -> vec4i {
    return vec4i(queries_of(quad) + keys) - i32(q.shape.z);
}

fn stage_queries(keys: u32, thread: u32) {
    let padded = ceil_div(q.shape.w, RUN) * RUN;
    for (var quad = 0u; quad < QUADS; quad++) {
        let rows = rows_in(quad, q.offset, q.stride);
        for (var column = thread; column < padded; column += THREADS) {
            let at = rows + min(column, q.shape.w - 1u) * q.stride.w;
            let given = vec4(load_q(at.x), load_q(at.y), load_q(at.z), load_q(at.w));
            let values = given * params.scale;
            let piece = column % RUN / 8u;
            let place = (piece / SHARE * 8u + column % 8u) * SHARE + piece % SHARE;
            queries[column / RUN][quad][place] = select(vec4f(), values, column < q.shape.w);
        }
    }
    if thread < QUADS {
        let at = alibi.offset + heads_of(thread) * alibi.stride.w;
        quad_rows[thread] = Rows(
            positions_of(thread, keys),
            vec4(load_alibi(at.x), load_alibi(at.y), load_alibi(at.z), load_alibi(at.w)),
            rows_in(thread, mask.offset, mask.stride),
        );
    }
    workgroupBarrier();
}

// The keys of one split: a share, in whole tiles, of those that any of the rows can see.
fn split_range(keys: u32, split: u32) -> vec2u {
    let first = u32(clamp(positions_of(0u, keys).x - i32(params.window) + 1, 0, i32(keys)));
    let causal_end = u32(max(positions_of(QUADS - 1u, keys).w + 1, 0));
    let end = max(select(keys, causal_end, params.causal != 0u), first);
    let share = ceil_div(end - first, partials.shape.z * THREADS) * THREADS;
    return min(first + vec2u(split, split + 1u) * share, vec2u(end));
}

#if SHARE != 1
// Two threads that differ in `bit` each have a part of two sums. The lower one gets the first.
fn exchange(first: vec4f, second: vec4f, bit: u32) -> vec4f {
    let upper = (thread_index & bit) != 0u;
    return select(first, second, upper) + subgroupShuffleXor(select(second, first, upper), bit);
}
#endif

// Of this thread's own key, which lies at `row`.
fn dot_products(row: u32) -> array<vec4f, QUADS> {
    let part = thread_index % SHARE;
#for key in SHARE
    #if SHARE == 1
    let row$key = row;
    #else
    let row$key = subgroupShuffle(row, (thread_index & (subgroup_width - SHARE)) + $key);
    #endif
    var dots$key = array<vec4f, QUADS>();
#endfor
    for (var column = 0u; column < q.shape.w; column += RUN) {
        let run = &queries[column / RUN];
#for step in STEPS
    #for key in SHARE
        let key${key}_$step = read_k(row$key, column + 8u * ($step * SHARE + part));
    #endfor
#endfor
#for step in STEPS
    #for term in 8
        #for quad in QUADS
        {
            let query = (*run)[$quad][(8 * $step + $term) * SHARE + part];
            #for key in SHARE
            dots$key[$quad] += query * key${key}_$step[$term / 4][$term % 4];
            #endfor
        }
        #endfor
    #endfor
#endfor
    }
#for quad in QUADS
    #if SHARE != 1
    dots0[$quad] = exchange(dots0[$quad], dots1[$quad], 1u);
    #endif
    #if SHARE == 4
    dots0[$quad] = exchange(dots0[$quad], exchange(dots2[$quad], dots3[$quad], 1u), 2u);
    #endif
#endfor
    return dots0;
}

fn logits(dots: vec4f, rows: Rows, key: u32, real: bool) -> vec4f {
    var scores = dots;
    if params.softcap != 0.0 {
        // The built-in tanh may divide one overflowed exponential by another.
        scores = params.softcap * (1.0 - 2.0 / (exp(2.0 * scores / params.softcap) + 1.0));
    }
    let behind = rows.position - i32(key);
    scores -= rows.slope * vec4f(behind);
    var visible = vec4(real) & (behind < vec4(i32(params.window)));
    visible &= vec4(params.causal == 0u) | (behind >= vec4(0));
    if params.masked != 0u {
        let at = rows.mask_row + key * mask.stride.w;
        let entries = vec4(load_mask(at.x), load_mask(at.y), load_mask(at.z), load_mask(at.w));
        if params.boolean_mask != 0u {
            visible &= entries != vec4f();
        } else {
            scores += entries;
        }
    }
    return select(vec4f(-infinity()), scores, visible);
}

// Adds every `slices`th of a tile's `count` keys, from `slice` on.
fn add_values(count: u32, slice: u32, column: u32) {
    for (var key = slice; key < count; key += UNROLL * params.slices) {
#for step in UNROLL
        // A step past the tile's end reads zeros, from past the end of a row.
        let key$step = min(key + $step * params.slices, count - 1u);
        let column$step = select(1u << 30u, column, key + $step * params.slices < count);
        let run$step = read_v(value_rows[key$step], column$step);
#endfor
#for step in UNROLL
    #for quad in QUADS
        let weight${step}_$quad = weights[$quad][key$step];
        #for term in 8
        sums[$quad][$term] += weight${step}_$quad * run$step[$term / 4][$term % 4];
        #endfor
    #endfor
#endfor
    }
}

// Stores one column of a quad's real rows, which start at `rows`.
fn store_column(quad: u32, rows: vec4u, column: u32, values: vec4f) {
#for part in 4
    if first_row + 4u * quad + $part < params.ratio * q.shape.z {
        store_partials(rows[$part] + column, values[$part]);
    }
#endfor
}

fn main(group: u32, thread: u32) {
    let split = group % partials.shape.z;
    let work = unravel(group / partials.shape.z, params.work);
    batch = work.x;
    kv_head = work.y;
    // Later rows see more keys under a causal mask, so they start first.
    first_row = (params.work.z - 1u - work.z) * ROWS;
    let lanes = THREADS >> firstTrailingBit(params.slices);
    let slice = thread >> firstTrailingBit(lanes);
    let column = 8u * (work.w * lanes + (thread & (lanes - 1u)));
    let keys = key_count(batch);
    let range = split_range(keys, split);
    stage_queries(keys, thread);

    // Starting from a finite peak keeps -inf - -inf out of a row that is wholly masked.
    var peaks = array<vec4f, QUADS>();
    var totals = array<vec4f, QUADS>();  // of this thread's own keys
#for quad in QUADS
    peaks[$quad] = vec4f(-LARGEST_F32);
#endfor
    for (var tile = range.x; tile < range.y; tile += THREADS) {
        let count = min(range.y - tile, THREADS);
        let key = tile + min(thread, count - 1u);
        value_rows[thread] = value_row(batch, kv_head, key);
        let dots = dot_products(key_row(batch, kv_head, key));
#for quad in QUADS
        {
            let scores = logits(dots[$quad], quad_rows[$quad], key, thread < count);
            let peak = max(peaks[$quad], team_max4(scores, THREADS));
            let weight = exp(scores - peak);
            let decay = exp(peaks[$quad] - peak);
            peaks[$quad] = peak;
            totals[$quad] = totals[$quad] * decay + weight;
            weights[$quad][thread] = weight;
    #for term in 8
            sums[$quad][$term] *= decay;
    #endfor
        }
#endfor
        workgroupBarrier();
        add_values(count, slice, column);
        workgroupBarrier();
    }

    let state_column = partials.shape.w - 4u;
    let row_strides = vec4u(q.shape.y * q.shape.z, q.shape.z, 1u, 0u) * partials.stride.y;
#for quad in QUADS
    let rows$quad = rows_in($quad, at_partials(vec4u(0u, 0u, split, 0u)), row_strides);
    let total$quad = team_sum4(totals[$quad], THREADS);
    if thread < 2u && work.w == 0u {
        let state = select(total$quad, peaks[$quad], thread == 0u);
        store_column($quad, rows$quad, state_column + thread, state);
    }
#endfor
    // The slices are added up a column at a time. `sums` moves down, to stay in registers.
    // The count is a parameter, so that the loop is not unrolled.
    for (var term = 0u; term < params.width; term++) {
#for quad in QUADS
        weights[$quad][thread] = sums[$quad][0];
    #for term in 7
        sums[$quad][$term] = sums[$quad][$term + 1];
    #endfor
#endfor
        workgroupBarrier();
        if slice == 0u && column < state_column {
            var results = array<vec4f, QUADS>();
            for (var other = thread; other < THREADS; other += lanes) {
#for quad in QUADS
                results[$quad] += weights[$quad][other];
#endfor
            }
#for quad in QUADS
            store_column($quad, rows$quad, column + term, results[$quad]);
#endfor
        }
        workgroupBarrier();
    }
}
