import numpy as np

from tests.mutants import Kind, correct, edit, fault
from tests.mutants._memory import dense, f32, wrapped


def padded(x, left, right, mode="reflect"):
    return np.pad(x, [*[(0, 0)] * (x.ndim - 1), (left, right)], mode=mode)


@correct("pad_reflect_1d")
def three_slices(x, *, left, right):
    backward = x[..., ::-1]
    return np.concatenate([x[..., left:0:-1], x, backward[..., 1 : right + 1]], -1)


@fault("pad_reflect_1d", Kind.GEOMETRY)
def edge_repeated(x, *, left, right):
    return padded(x, left, right, "symmetric")


@fault("pad_reflect_1d", Kind.MAPPING)
def first_batch_only(x, *, left, right):
    return padded(np.broadcast_to(x[:1], x.shape) if x.ndim == 4 else x, left, right)


@fault("pad_reflect_1d", Kind.GRID_LIMIT)
def rows_past_the_grid_skipped(x, *, left, right, out):
    out[..., :65535, :] = padded(x, left, right)[..., :65535, :]


@fault("pad_reflect_1d", Kind.GRID_LIMIT, tier="full")
def blocks_past_the_grid_skipped(x, *, left, right):
    result = padded(x, left, right)
    result.flat[65535 * 256 :] = 0
    return result


@fault("pad_reflect_1d", Kind.TAIL)
def margin_written_by_one_block(x, *, left, right):
    result = padded(x, left, right)
    result[..., left + x.shape[-1] + 1024 :] = 0
    return result


@fault("pad_reflect_1d", Kind.NARROW, dtypes=["f32"])
def subnormals_flushed(x, *, left, right):
    return padded(x * ~(np.abs(x) < 2.0**-126), left, right)


@fault("pad_reflect_1d", Kind.INDEX_OVERFLOW, tier="huge", isolated=True)
def offset_in_32_bits(x, *, left, right):
    return padded(wrapped(x, 32), left, right)


edit(
    "pad_reflect_1d",
    Kind.STRIDES,
    "cuda_columns_taken_as_adjacent",
    "backends/cupy/pad_reflect_1d.cu",
    " * x.stride[3]]",
    "]",
)


edit(
    "pad_reflect_1d",
    Kind.TAIL,
    "cuda_middle_one_too_wide",
    "backends/cupy/pad_reflect_1d.cu",
    "left + last + 1, -left",
    "left + last + 2, -left",
)
edit(
    "pad_reflect_1d_backward",
    Kind.TAIL,
    "cuda_middle_starts_early",
    "backends/cupy/pad_reflect_1d.cu",
    "{left + 1, last - right",
    "{left, last - right",
)


def folded(dy, left, right, dtype):
    sources = padded(np.arange(dy.shape[-1] - left - right), left, right)
    result = np.zeros((*dy.shape[:-1], sources.max() + 1), dtype)
    np.add.at(result, (..., sources), dy.astype(dtype))
    return result.astype(dy.dtype)


@correct("pad_reflect_1d_backward")
def scattered(dy, *, left, right):
    return folded(dy, left, right, np.float32)


@fault("pad_reflect_1d_backward", Kind.NARROW, dtypes=["f16"])
def summed_in_f16(dy, *, left, right):
    """It rounds twice only where both mirror images overlap."""
    return folded(dy, left, right, np.float16)


@fault("pad_reflect_1d_backward", Kind.OPTION)
def sides_swapped(dy, *, left, right):
    return folded(dy, right, left, np.float32)


edit(
    "pad_reflect_1d_backward",
    Kind.GEOMETRY,
    "wgsl_outermost_copy_left_out",
    "backends/wgpu/pad_reflect_1d.wgsl",
    "column <= params.left",
    "column < params.left",
)


def view(y, start, step):
    return np.ix_(
        *(at + gap * np.arange(n) for at, gap, n in zip(start, step, y.shape, strict=True))
    )


def accumulated(x, y, start, step):
    result = f32(x).copy()
    result[view(y, start, step)] += f32(y)
    return result.astype(x.dtype)


@correct("acc")
def by_index(x, y, *, start, step):
    return accumulated(x, y, start, step)


@fault("acc", Kind.MAPPING)
def outermost_offset_dropped(x, y, *, start, step):
    return accumulated(x, y, (0, *start[1:]) if x.ndim == 4 else start, step)


@fault("acc", Kind.OPTION)
def last_step_dropped(x, y, *, start, step):
    return accumulated(x, y, start, (*step[:-1], 1))


@fault("acc", Kind.STALE_MEMORY)
def rest_not_copied(x, y, *, start, step, out):
    out[view(y, start, step)] = f32(x[view(y, start, step)]) + f32(y)


@fault("acc", Kind.STRIDES, isolated=True)
def addend_taken_as_contiguous(x, y, *, start, step):
    return accumulated(x, dense(y), start, step)


def unfolded(x, kernel, stride, padding, dilation, mode="constant"):
    """Gathers along one axis after another, which leaves `[B, C, KH, OH, KW, OW]`."""
    result = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)], mode)
    for axis, (taps, step, gap) in enumerate(zip(kernel, stride, dilation, strict=True)):
        starts = np.arange(0, result.shape[2 + 2 * axis] - (taps - 1) * gap, step)
        result = result.take(np.arange(taps)[:, None] * gap + starts, 2 + 2 * axis)
    result = result.swapaxes(3, 4) if len(kernel) == 2 else result
    return result.reshape(len(x), x.shape[1] * np.prod(kernel), -1)


@correct("im2col")
def gathered(x, *, kernel, stride, padding, dilation):
    return unfolded(x, kernel, stride, padding, dilation)


@fault("im2col", Kind.GEOMETRY)
def padded_with_the_edge(x, *, kernel, stride, padding, dilation):
    return unfolded(x, kernel, stride, padding, dilation, "edge")


@fault("im2col", Kind.GRID_LIMIT)
def patches_past_the_grid_skipped(x, *, kernel, stride, padding, dilation, out):
    out[..., :65535] = unfolded(x, kernel, stride, padding, dilation)[..., :65535]


edit(
    "im2col",
    Kind.OPTION,
    "cuda_rows_dilated_as_columns",
    "backends/cupy/im2col.cu",
    "tap_row * down.dilation",
    "tap_row * across.dilation",
)
edit(
    "im2col",
    Kind.MAPPING,
    "wgsl_first_image_only",
    "backends/wgpu/im2col.wgsl",
    "at_x(vec4u(work.xy, 0u, 0u))",
    "at_x(vec4u(0u, work.y, 0u, 0u))",
)
