// Rotates each pair (a, b) to (a cos - b sin, a sin + b cos), and copies the rest of the head.
//
// A thread takes eight pairs, as one load from `low` and one from `high`. Those are the two halves
// of the rotated part or, when pairs are interleaved, both the whole of it. The tables are f32 and
// outweigh the data, so the thread uses them for HEADS heads.

fn rotate(values: array<mat2x4f, 2>, cosine: mat2x4f, sine: mat2x4f) -> array<mat2x4f, 2> {
    let interleaved = params.interleaved != 0u;
#for half in 2
    let own$half = values[$half];
    let a$half = select(values[0][$half], vec4f(own$half[0].xz, own$half[1].xz), interleaved);
    let b$half = select(values[1][$half], vec4f(own$half[0].yw, own$half[1].yw), interleaved);
    let c$half = a$half * cosine[$half] - b$half * sine[$half];
    let d$half = a$half * sine[$half] + b$half * cosine[$half];
#endfor
    if interleaved {
        return array(interleave(c0, d0), interleave(c1, d1));
    }
    return array(mat2x4f(c0, c1), mat2x4f(d0, d1));
}

fn interleave(even: vec4f, odd: vec4f) -> mat2x4f {
    return mat2x4f(vec4f(even.xy, odd.xy).xzyw, vec4f(even.zw, odd.zw).xzyw);
}

fn main(group: u32, thread: u32) {
    let work = unravel(group * THREADS + thread, params.work);
    if work.x >= params.work.x {
        return;
    }
#for head in HEADS
    // Heads past the last one repeat it, and are not stored.
    let real$head = work.y * HEADS + $head < low.shape.y;
    let index$head = vec4u(work.x, min(work.y * HEADS + $head, low.shape.y - 1u), work.z, 0u);
#endfor
    let pair = 8u * work.w;

#if rest
    if pair >= cosines.shape.w {
        let column = pair - 8u * ceil_div(cosines.shape.w, 8u);
    #for head in HEADS
        if real$head {
            let bits = bits8_rest(at_rest(index$head), column);
            store_bits8_out_rest(at_out_rest(index$head), column, bits);
        }
    #endfor
        return;
    }
#endif

    let position = vec4u(0u, 0u, work.z, 0u);
    let cosine = load8_cosines(at_cosines(position), pair);
    let sine = load8_sines(at_sines(position), pair);
    let columns = select(vec2u(pair), 2u * pair + vec2u(0u, 8u), params.interleaved != 0u);
#for head in HEADS
    let values$head = array(
        load8_low(at_low(index$head), columns.x),
        load8_high(at_high(index$head), columns.y),
    );
#endfor
#for head in HEADS
    if real$head {
        let rotated = rotate(values$head, cosine, sine);
        store8_out_low(at_out_low(index$head), columns.x, rotated[0]);
        store8_out_high(at_out_high(index$head), columns.y, rotated[1]);
    }
#endfor
}
