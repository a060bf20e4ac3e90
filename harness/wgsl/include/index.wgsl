// Index arithmetic. Every array has four axes here: x is the outermost and w the last.

struct Layout {
    shape: vec4u,
    stride: vec4u,
    offset: u32,
    format: u32,
}

fn ceil_div(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}

// The index of a row's first element, with rows counted over the first three axes.
fn unravel_row(row: u32, shape: vec4u) -> vec4u {
    let plane = row / shape.z;
    let outer = plane / shape.y;
    return vec4u(outer, plane - outer * shape.y, row - plane * shape.z, 0u);
}

fn unravel(element: u32, shape: vec4u) -> vec4u {
    let row = element / shape.w;
    return vec4u(unravel_row(row, shape).xyz, element - row * shape.w);
}

// Four columns in a row, from `first`.
fn columns4(first: u32) -> vec4u {
    return first + vec4u(0u, 1u, 2u, 3u);
}
