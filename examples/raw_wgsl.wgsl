// Softmax. One workgroup takes a row in three passes: maximum, sum, weights. The bindings and the
// accessors for `x` and `out` are generated for each call's dtypes and strides.
#include "reduce.wgsl"

fn logit(row: u32, column: u32) -> f32 {
    // The maximum changes nothing, but keeps the product from being fused into `logit - top`,
    // which would then not be zero at a huge maximum.
    let scaled = load_x(row + column * x.stride.w) * params.scale;
    return select(max(scaled, -infinity()), scaled, is_nan(scaled));
}

fn main(group: u32, thread: u32) {
    let row = row_x(group);
    var top = -LARGEST_F32;
    for (var column = thread; column < x.shape.w; column += THREADS) {
        top = max(top, logit(row, column));
    }
    top = team_max(top, THREADS);

    var total = 0.0;
    for (var column = thread; column < x.shape.w; column += THREADS) {
        total += exp(logit(row, column) - top);
    }
    total = team_sum(total, THREADS);
    total = select(total, 1.0, total == 0.0);  // a row of only -inf is zero

    for (var column = thread; column < x.shape.w; column += THREADS) {
        store_out(row_out(group) + column * out.stride.w, exp(logit(row, column) - top) / total);
    }
}
