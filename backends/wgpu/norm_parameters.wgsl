// Parts of a norm's parameter gradients: the sums over rows of dy * normalized x, and of dy.
//
// A thread sums four columns over every `strips`-th row, and adjacent threads take adjacent
// columns. The parts are stored with a row for each column, so a row sum finishes them.

fn main(group: u32, thread: u32) {
    let item = group * THREADS + thread;
    let loads = ceil_div(x.shape.w, 4u);
    let strips = dweight.shape.w;
    let strip = item / loads;
    let column = 4u * (item % loads);
    if strip >= strips {
        return;
    }
    var dweight_sum = vec4f();
    var dbias_sum = vec4f();
    // From the last row, where the pass for dx left its data in the cache.
    for (var done = strip; done < params.rows; done += strips) {
        let row = params.rows - 1u - done;
        let index = unravel_row(row, x.shape);
        let pull = load4_dy(at_dy(index), column);
        let centred = load4_x(at_x(index), column) - load_saved(saved.offset + 2u * row);
        dweight_sum += pull * (centred * load_saved(saved.offset + 2u * row + 1u));
        dbias_sum += pull;
    }
#for i in 4
    if column + $i < x.shape.w {
        store_dweight(at_dweight(vec4u(0u, 0u, column + $i, strip)), dweight_sum[$i]);
    #if dbias
        store_dbias(at_dbias(vec4u(0u, 0u, column + $i, strip)), dbias_sum[$i]);
    #endif
    }
#endfor
}
