// Copies each patch of an image into a column of the output.
//
// A thread takes four adjacent patches of one channel and one row of the kernel. It locates them
// once, and then stores one vector for each tap of that row. Each pair in `params` is (down, across).

fn main(group: u32, thread: u32) {
    let pieces = ceil_div(out.shape.w, 4u);
    let work = unravel(group * THREADS + thread, vec4u(x.shape.xy, params.taps.x, pieces));
    if work.x >= x.shape.x {
        return;
    }
    // Places above or left of the image wrap around to large ones.
    let patches = columns4(4u * work.w);
    let down = patches / params.across;
    let rows = down * params.stride.x + work.z * params.dilation.x - params.padding.x;
    var columns = (patches - down * params.across) * params.stride.y - params.padding.y;
    let starts = at_x(vec4u(work.xy, 0u, 0u)) + min(rows, vec4u(x.shape.z - 1u)) * x.stride.z;
    let first_tap = (work.y * params.taps.x + work.z) * params.taps.y;

    for (var tap = 0u; tap < params.taps.y; tap++) {
        let at = starts + min(columns, vec4u(x.shape.w - 1u)) * x.stride.w;
        let values = vec4f(load_x(at.x), load_x(at.y), load_x(at.z), load_x(at.w));
        let inside = (rows < vec4u(x.shape.z)) & (columns < vec4u(x.shape.w));
        let row = at_out(vec4u(0u, work.x, first_tap + tap, 0u));
        store4_out(row, patches.x, select(vec4f(), values, inside));
        columns += params.dilation.y;
    }
}
