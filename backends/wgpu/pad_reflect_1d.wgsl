// Padding by reflection or, with BACKWARD, its gradient. Both gather: a thread finds four adjacent
// results from single loads, which the cache serves, and stores them as one vector.

#if BACKWARD
fn element(row: u32, column: u32) -> f32 {
    let last = out.shape.w - 1u;
    let right = source.shape.w - out.shape.w - params.left;
    var sum = load_source(row + (params.left + column) * source.stride.w);
    if column > 0u && column <= params.left {
        sum += load_source(row + (params.left - column) * source.stride.w);
    }
    if column < last && last - column <= right {
        sum += load_source(row + (params.left + 2u * last - column) * source.stride.w);
    }
    return sum;
}
#else
fn element(row: u32, column: u32) -> f32 {
    let last = i32(source.shape.w) - 1;
    let mirrored = last - abs(last - abs(i32(column - params.left)));
    return load_source(row + u32(mirrored) * source.stride.w);
}
#endif

fn main(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, vec4u(out.shape.xyz, ceil_div(out.shape.w, 4u)));
    if index.x >= out.shape.x {
        return;
    }
    let row = vec4u(index.xyz, 0u);
    let columns = min(columns4(4u * index.w), vec4u(out.shape.w - 1u));
    var values = vec4f();
#for i in 4
    values[$i] = element(at_source(row), columns[$i]);
#endfor
    store4_out(at_out(row), 4u * index.w, values);
}
