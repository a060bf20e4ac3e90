// Adds up f32 partial products, which are stacked along the first axis, and rounds them into `out`.

fn main(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, out.shape);
    if index.x >= out.shape.x {
        return;
    }
    var sum = 0.0;
    for (var at = index.x; at < partials.shape.x; at += out.shape.x) {
        sum += load_partials(at_partials(vec4u(at, index.yzw)));
    }
    // `clamp` may drop a NaN.
#if out == e4m3
    sum = select(clamp(sum, -448.0, 448.0), sum, is_nan(sum));
#endif
    store_out(at_out(index), sum);
}
