// An array as one sequence of loads, row after row, for kernels to which its shape means nothing.

struct Load {
    index: vec4u,
    column: u32,
}

// A load past the last has a column past the end of its row, which switches it off.
fn nth_load(number: u32, shape: vec4u, width: u32) -> Load {
    let rows = shape.x * shape.y * shape.z;
    if rows == 1u {
        return Load(vec4u(), number * width);
    }
    let loads = ceil_div(shape.w, width);
    let row = number / loads;
    return Load(unravel_row(row, shape), select(shape.w, (number - row * loads) * width, row < rows));
}
