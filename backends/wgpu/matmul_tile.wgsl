// The loop of a tiled matrix product, for any operands that can be read as 4x4 blocks.
//
// A workgroup of SIDE x SIDE threads makes a TILE x TILE tile, each thread SPAN x SPAN blocks of it
// in registers. DEPTH terms at a time pass through workgroup memory, and the next ones are fetched
// while those are multiplied. The including file defines:
//
//   fn block_of_a(row: u32, k: u32) -> mat4x4f      [i][j] is a[row + j, k + i]
//   fn block_of_b(column: u32, k: u32) -> mat4x4f   [i][j] is b[k + i, column + j]
//   fn write_result(row: u32, column: u32, values: vec4f)   four columns of one row
//
// All three get positions past the edges too. A block must be zero past the end of K.

const QUADS = SIDE * SPAN;
const TILE = 4u * QUADS;
const BLOCKS = QUADS * DEPTH / 4u;  // of each operand, and a thread fetches one

// Quads of a, then quads of b, for each k.
var<workgroup> staged: array<vec4f, 2u * DEPTH * QUADS>;

// A thread's block, as (which quad, which four terms). Each 32 threads cover eight quads at every
// depth, so their loads are close together whichever way an operand lies.
fn place_of(thread: u32) -> vec2u {
    return vec2u(thread % 8u + thread % BLOCKS / (2u * DEPTH) * 8u, thread / 8u % (DEPTH / 4u));
}

fn fetch_block(corner: vec2u, k: u32, thread: u32) -> mat4x4f {
    let offset = 4u * place_of(thread).x;
    let depth = k + 4u * place_of(thread).y;
    if thread < BLOCKS {
        return block_of_a(corner.x + offset, depth);
    }
    if thread < 2u * BLOCKS {
        return block_of_b(corner.y + offset, depth);
    }
    return mat4x4f();
}

// Multiplies tile number `tile` (down, across) over the terms from `start`, a multiple of DEPTH.
fn multiply_tile(tile: vec2u, start: u32, end: u32, thread: u32) {
    let corner = tile * TILE;
    let down = thread / SIDE;
    let across = thread % SIDE;
    var sums = array<array<mat4x4f, SPAN>, SPAN>();
    var block = mat4x4f();
    // The first round only fetches.
    for (var k = start; k < end + DEPTH; k += DEPTH) {
        if k < end {
            block = fetch_block(corner, k, thread);
        }
        if k > start {
            for (var term = 0u; term < DEPTH; term += SPAN * SPAN) {
#for outer in SPAN
    #for inner in SPAN
                add_term(&sums, term + $outer * SPAN + $inner, down, across);
    #endfor
#endfor
            }
        }
        workgroupBarrier();
        if thread < 2u * BLOCKS {
            let place = place_of(thread);
            let first = (thread / BLOCKS * DEPTH + 4u * place.y) * QUADS + place.x;
#for term in 4
            staged[first + $term * QUADS] = block[$term];
#endfor
        }
        workgroupBarrier();
    }

#for i in SPAN
    #for j in SPAN
        #for part in 4
    write_result(
        corner.x + 4u * (down + $i * SIDE) + $part,
        corner.y + 4u * (across + $j * SIDE),
        sums[$i][$j][$part],
    );
        #endfor
    #endfor
#endfor
}

fn add_term(
    sums: ptr<function, array<array<mat4x4f, SPAN>, SPAN>>,
    term: u32,
    down: u32,
    across: u32,
) {
#for i in SPAN
    let left$i = staged[term * QUADS + down + $i * SIDE];
    let right$i = staged[(DEPTH + term) * QUADS + across + $i * SIDE];
#endfor
#for i in SPAN
    #for j in SPAN
        #for part in 4
    (*sums)[$i][$j][$part] += left$i[$part] * right$j;
        #endfor
    #endfor
#endfor
}
