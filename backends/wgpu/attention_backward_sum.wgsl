// Adds up the splits in `partials`, [rows, splits, columns]. A thread takes four columns of a row.

fn main(group: u32, thread: u32) {
    let pieces = ceil_div(out.shape.w, 4u);
    let row = (group * THREADS + thread) / pieces;
    let column = 4u * ((group * THREADS + thread) % pieces);
    if row >= partials.shape.y {
        return;
    }
    var sum = vec4f();
    for (var split = 0u; split < partials.shape.z; split++) {
        sum += load4_partials(at_partials(vec4u(0u, row, split, 0u)), params.first + column);
    }
    store4_out(row_out(row), column, sum * params.factor);
}
