// Attention with an online softmax, for prefill and decode alike.
//
// A workgroup takes QUADS quads of four query rows that share a KV head, and one split of the keys
// that those rows can see. Rows count heads first and then queries, so in decode they are a GQA
// group, which reads K and V once. The rows of a quad are the components of a vec4f.
//
// For each tile of THREADS keys, a thread first scores one key against every row. Then threads
// regroup by eight columns of V and add up the weighted values. The result goes to `partials`
// unnormalized, with its peak and sum behind it, for attention_merge.wgsl to finish.
//
// The including file says where keys are:
//
//   fn key_count(batch: u32) -> u32
//   fn key_row(batch: u32, head: u32, key: u32) -> u32     a row of k; key is below key_count
//   fn value_row(batch: u32, head: u32, key: u32) -> u32   a row of v

#include "reduce.wgsl"
#include "attention_blocks.wgsl"

const ROWS = 4u * QUADS;
const RUN = 8u * UNROLL;  // elements of a key that are loaded together

struct Rows {
    position: vec4i,
    slope: vec4f,
    mask_row: vec4u,
}

var<workgroup> quad_rows: array<Rows, QUADS>;
// Scaled, and zero past the head size. In runs, since each variable index costs a bounds check.
var<workgroup> queries: array<array<array<vec4f, RUN>, QUADS>, CAPACITY / RUN>;
var<workgroup> weights: array<array<vec4f, THREADS>, QUADS>;

var<private> batch: u32;
var<private> kv_head: u32;
var<private> first_row: u32;
var<private> sums: array<array<vec4f, 8>, QUADS>;  // for this thread's eight columns of V

// The index in q of one of this workgroup's rows. Spare rows repeat the last real one.
fn query_index(row: u32) -> vec4u {
    let number = min(first_row + row, params.ratio * q.shape.z - 1u);
    return vec4u(batch, kv_head * params.ratio + number % params.ratio, number / params.ratio, 0u);
}

fn position_of(row: u32, keys: u32) -> i32 {
    return i32(query_index(row).z + keys) - i32(q.shape.z);
}

fn stage_queries(keys: u32, thread: u32) {
    let padded = ceil_div(q.shape.w, RUN) * RUN;
    for (var item = thread; item < QUADS * padded; item += THREADS) {
        let quad = item / padded;
        let column = item % padded;
        var values = vec4f();
        for (var part = 0u; part < 4u && column < q.shape.w; part++) {
            values[part] = load_q(at_q(vec4u(query_index(4u * quad + part).xyz, column)));
        }
        queries[column / RUN][quad][column % RUN] = values * params.scale;
    }
    if thread < QUADS {
        var rows = Rows();
        for (var part = 0u; part < 4u; part++) {
            let index = query_index(4u * thread + part);
            rows.position[part] = position_of(4u * thread + part, keys);
            rows.slope[part] = load_alibi(at_alibi(vec4u(0u, 0u, 0u, index.y)));
            rows.mask_row[part] = at_mask(index);
        }
        quad_rows[thread] = rows;
    }
    workgroupBarrier();
}

// The keys of one split: a share, in whole tiles, of those that any of the rows can see.
fn split_range(keys: u32, split: u32) -> vec2u {
    let first = u32(clamp(position_of(0u, keys) - i32(params.window) + 1, 0, i32(keys)));
    let causal_end = u32(max(position_of(ROWS - 1u, keys) + 1, 0));
    let end = max(select(keys, causal_end, params.causal != 0u), first);
    let share = ceil_div(end - first, partials.shape.z * THREADS) * THREADS;
    return min(first + vec2u(split, split + 1u) * share, vec2u(end));
}

fn dot_products(key: u32) -> array<vec4f, QUADS> {
    let row = key_row(batch, kv_head, key);
    var dots = array<vec4f, QUADS>();
    for (var column = 0u; column < q.shape.w; column += RUN) {
        let run = &queries[column / RUN];
#for step in UNROLL
        let key$step = read_k(row, column + 8 * $step);
#endfor
#for step in UNROLL
    #for term in 8
        #for quad in QUADS
        dots[$quad] += (*run)[$quad][8 * $step + $term] * key$step[$term / 4][$term % 4];
        #endfor
    #endfor
#endfor
    }
    return dots;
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
fn add_values(tile: u32, count: u32, slice: u32, column: u32) {
    for (var key = slice; key < count; key += UNROLL * params.slices) {
#for step in UNROLL
        // A step past the tile's end reads zeros, from past the end of a row.
        let key$step = min(key + $step * params.slices, count - 1u);
        let column$step = select(1u << 30u, column, key + $step * params.slices < count);
        let run$step = read_v(value_row(batch, kv_head, tile + key$step), column$step);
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

// Stores four columns of each row of a quad, given as one vec4f of rows for each column.
fn store_quad(quad: u32, split: u32, column: u32, columns: mat4x4f) {
    let rows = transpose(columns);
    let real_rows = params.ratio * q.shape.z - first_row;
    for (var part = 0u; part < 4u && 4u * quad + part < real_rows; part++) {
        let index = query_index(4u * quad + part);
        let row = (index.x * q.shape.y + index.y) * q.shape.z + index.z;
        store4_partials(at_partials(vec4u(0u, row, split, 0u)), column, rows[part]);
    }
}

fn main(group: u32, thread: u32) {
    let split = group % partials.shape.z;
    let work = unravel(group / partials.shape.z, params.work);
    batch = work.x;
    kv_head = work.y;
    // Later rows see more keys under a causal mask, so they start first.
    first_row = (params.work.z - 1u - work.z) * ROWS;
    let slice = thread % params.slices;
    let column = 8u * ((work.w * THREADS + thread) / params.slices);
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
        let dots = dot_products(key);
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
        add_values(tile, count, slice, column);
        workgroupBarrier();
    }

    // The loops below index a copy, so that `sums` itself can stay in registers.
    let state_column = partials.shape.w - 4u;
#for quad in QUADS
    {
        var results = sums[$quad];
        for (var term = 0u; term < 8u; term++) {
            results[term] = team_sum4(results[term], params.slices);
        }
        for (var half = slice; half < 2u && column < state_column; half += params.slices) {
            let at = 4u * half;
            let block = mat4x4f(results[at], results[at + 1u], results[at + 2u], results[at + 3u]);
            store_quad($quad, split, column + at, block);
        }
        let total = team_sum4(totals[$quad], THREADS);
        if thread == 0u && work.w == 0u {
            store_quad($quad, split, state_column, mat4x4f(peaks[$quad], total, vec4f(), vec4f()));
        }
    }
#endfor
}
