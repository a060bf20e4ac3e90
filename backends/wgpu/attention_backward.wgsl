// The gradients of attention, by recomputing P tile by tile:
//   dS = P * (dy @ v.T - delta),  dq = scale * dS @ k,  dk = scale * dS.T @ q,  dv = P.T @ dy.
//
// It runs twice, so that nothing is added with atomics. A workgroup owns QUADS quads of one side's
// rows and sweeps over one split of the other side's: it owns queries (q and dy) to make dq, and
// keys (k and v) to make dk and dv. Each side's first array gives the scores and its second dP.
// The rows of a quad are the components of a vec4f.
//
// For each tile of THREADS rows, a thread first finds P and dS of one against all the own rows.
// Then it takes four columns of a gradient and adds up the tile's terms. A row of `partials` is the
// first gradient, unscaled, and then the second.

const ROWS = 4u * QUADS;
const WIDTH = 8u;

// The own rows, in runs of WIDTH columns: the first array's and then the second's.
var<workgroup> staged: array<array<array<vec4f, WIDTH>, QUADS>, RUNS>;
// dS, and then P.
var<workgroup> weights: array<array<vec4f, QUADS>, 2u * THREADS>;

var<private> corner: vec4u;  // the index of the first own row

// Spare rows repeat the last real one.
fn own_rows(quad: u32) -> vec4u {
    return min(columns4(corner.z + 4u * quad), vec4u(own_first.shape.z - 1u));
}

#for name in first, second
fn stage_$name(first_run: u32, thread: u32) {
    let padded = ceil_div(own_$name.shape.w, WIDTH) * WIDTH;
    for (var item = thread; item < QUADS * padded; item += THREADS) {
        let column = item % padded;
        let rows = own_rows(item / padded);
        var values = vec4f();
        for (var part = 0u; part < 4u && column < own_$name.shape.w; part++) {
            values[part] = load_own_$name(at_own_$name(vec4u(corner.xy, rows[part], column)));
        }
        staged[first_run + column / WIDTH][item / padded][column % WIDTH] = values;
    }
}

fn dots_$name(first_run: u32, other: vec4u) -> array<vec4f, QUADS> {
    let row = at_other_$name(other);
    var dots = array<vec4f, QUADS>();
    for (var column = 0u; column < other_$name.shape.w; column += WIDTH) {
        let run = &staged[first_run + column / WIDTH];
        let values = load8_other_$name(row, column);
    #for term in 8
        #for quad in QUADS
        dots[$quad] += (*run)[$quad][$term] * values[$term / 4][$term % 4];
        #endfor
    #endfor
    }
    return dots;
}
#endfor

// dS and P of a quad of own rows against one row of the other side.
fn differentiate(quad: u32, other: vec4u, dots: vec4f, slopes: vec4f) -> mat2x4f {
    let rows = own_rows(quad);
    let owns_keys = params.owns_keys != 0u;
    let head = select(corner.y, other.y, owns_keys);
    let queries = select(rows, vec4u(other.z), owns_keys);
    let ahead = i32(other.z) - vec4i(rows);
    var visible = (ahead >= vec4(params.lowest)) & (ahead <= vec4(params.highest));
    var scores = dots * params.scale;
    if params.masked != 0u {
        let keys = select(vec4u(other.z), rows, owns_keys);
        let line = at_mask(vec4u(corner.x, head, 0u, 0u));
        let at = line + queries * mask.stride.z + keys * mask.stride.w;
        let entries = vec4(load_mask(at.x), load_mask(at.y), load_mask(at.z), load_mask(at.w));
        if params.boolean_mask != 0u {
            visible &= entries != vec4f();
        } else {
            scores += entries;
        }
    }
    let at = at_terms(vec4u(corner.x, head, 0u, 0u)) + 2u * queries;
    let next = at + 1u;
    let shift = vec4(load_terms(at.x), load_terms(at.y), load_terms(at.z), load_terms(at.w));
    let delta = vec4(load_terms(next.x), load_terms(next.y), load_terms(next.z), load_terms(next.w));
    let p = select(vec4f(), exp(scores - shift), visible);
    return mat2x4f(p * (slopes - delta), p);
}

fn main(group: u32, thread: u32) {
    let split = group % partials.shape.z;
    let work = unravel(group / partials.shape.z, params.work);
    corner = vec4u(work.xy, work.z * ROWS, 0u);
    let first_runs = ceil_div(own_first.shape.w, WIDTH);
    stage_first(0u, thread);
    stage_second(first_runs, thread);
    workgroupBarrier();

    let length = i32(other_first.shape.z);
    let begin = u32(clamp(i32(corner.z) + params.lowest, 0, length));
    let end = u32(clamp(i32(corner.z + ROWS) + params.highest, i32(begin), length));
    // Keys meet each tile of queries once for every head of their group.
    let visits = select(1u, params.ratio, params.owns_keys != 0u);
    let first_head = select(corner.y / params.ratio, corner.y * visits, params.owns_keys != 0u);
    let stops = ceil_div(end - begin, THREADS) * visits;

    let column = 4u * (work.w * THREADS + thread);
    let is_second = column >= first_runs * WIDTH;
    var sums = array<mat4x4f, QUADS>();  // [quad][row][column]
    for (var stop = split; stop < stops; stop += partials.shape.z) {
        let tile = vec4u(corner.x, first_head + stop % visits, begin + stop / visits * THREADS, 0u);
        let count = min(end - tile.z, THREADS);
        if thread < count {
            let other = tile + vec4u(0u, 0u, thread, 0u);
            let dots = dots_first(0u, other);
            let slopes = dots_second(first_runs, other);
#for quad in QUADS
            let both$quad = differentiate($quad, other, dots[$quad], slopes[$quad]);
            weights[thread][$quad] = both$quad[0];
            weights[THREADS + thread][$quad] = both$quad[1];
#endfor
        }
        workgroupBarrier();
        for (var row = 0u; row < count && column < partials.shape.w; row++) {
            let other = tile + vec4u(0u, 0u, row, 0u);
            var values = vec4f();
            if is_second {
                values = load4_other_second(at_other_second(other), column - first_runs * WIDTH);
            } else {
                values = load4_other_first(at_other_first(other), column);
            }
            let factors = weights[select(0u, THREADS, is_second) + row];
#for quad in QUADS
    #for part in 4
            sums[$quad][$part] += factors[$quad][$part] * values;
    #endfor
#endfor
        }
        workgroupBarrier();
    }

    let first_row = (corner.x * own_first.shape.y + corner.y) * own_first.shape.z + corner.z;
#for quad in QUADS
    #for part in 4
    if corner.z + 4u * $quad + $part < own_first.shape.z {
        let row = at_partials(vec4u(0u, first_row + 4u * $quad + $part, split, 0u));
        store4_partials(row, column, sums[$quad][$part]);
    }
    #endfor
#endfor
}
