// Copies b, whose rows are a multiple of eight long, into contiguous rows.

fn main(group: u32, thread: u32) {
    let index = unravel(8u * (group * THREADS + thread), out.shape);
    if index.x < out.shape.x {
        let row = vec4u(index.xyz, 0u);
        store_bits8_out(at_out(row), index.w, bits8_b(at_b(row), index.w));
    }
}
