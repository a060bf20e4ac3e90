// Copies activations of any dtype and layout into contiguous f32 rows, padded with zeros.

fn main(group: u32, thread: u32) {
    let index = unravel(group * THREADS + thread, out.shape);
    if index.x < out.shape.x && index.w < b.shape.w {
        store_out(at_out(index), load_b(at_b(index)));
    }
}
