// ALiBi's slopes, one thread for each head. The heads past the last power of two take the slopes
// that lie halfway between those of the others.

fn main(group: u32, thread: u32) {
    let head = group * THREADS + thread;
    if head < out.shape.w {
        let whole = 1u << firstLeadingBit(out.shape.w);
        let power = select(f32(head - whole) + 0.5, f32(head + 1u), head < whole);
        store_out(at_out(vec4u(0u, 0u, 0u, head)), exp2(-params.max_bias / f32(whole) * power));
    }
}
