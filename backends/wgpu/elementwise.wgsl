// Applies a function to the elements of arrays that have one shape and any strides.
//
// The includer defines `fn apply(a)`, or `fn apply(a, b)` if there is an array b, over vec4s. A
// thread takes WIDTH elements of a row: 16 bytes of f32 or of a 16-bit format.

fn main(group: u32, thread: u32) {
    let pieces = ceil_div(out.shape.w, WIDTH);
    var index = vec4u(0u, 0u, 0u, group * THREADS + thread);
    if out.shape.z > 1u {  // merged axes leave one row where they can, and that needs no division
        index = unravel(index.w, vec4u(out.shape.xyz, pieces));
    }
    if index.x >= out.shape.x || index.w >= pieces {
        return;
    }
    let row = vec4u(index.xyz, 0u);
    let column = index.w * WIDTH;

    let first = load${WIDTH}_a(at_a(row), column);
#if b
    let second = load${WIDTH}_b(at_b(row), column);
    #if WIDTH == 4
    let result = apply(first, second);
    #else
    let result = mat2x4f(apply(first[0], second[0]), apply(first[1], second[1]));
    #endif
#elif WIDTH == 4
    let result = apply(first);
#else
    let result = mat2x4f(apply(first[0]), apply(first[1]));
#endif
    store${WIDTH}_out(at_out(row), column, result);
}
