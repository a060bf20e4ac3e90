import numpy as np

from tests.mutants import Kind, correct, fault
from tests.mutants._memory import dense, f32


def rotate(x, cos, sin, interleaved):
    """As a complex product."""
    half = cos.shape[-1]
    order = np.arange(2 * half) if interleaved else np.arange(2 * half).reshape(2, -1).T.ravel()
    result = np.array(x, np.float32)
    real, imaginary = result[..., order[0::2]], result[..., order[1::2]]
    result[..., order[0::2]] = real * cos - imaginary * sin
    result[..., order[1::2]] = imaginary * cos + real * sin
    return result.astype(x.dtype)


@correct("rope")
def gathered_pairs(x, cos, sin, *, interleaved):
    return rotate(x, cos, sin, interleaved)


@correct("rope")
def rounded_once_as_by_fma(x, cos, sin, *, interleaved):
    return rotate(x, cos.astype(np.float64), sin.astype(np.float64), interleaved)


@fault("rope", Kind.NARROW, dtypes=["f16"])
def tables_rounded_to_the_input_dtype(x, cos, sin, *, interleaved):
    return rotate(x, f32(cos.astype(x.dtype)), f32(sin.astype(x.dtype)), interleaved)


@fault("rope", Kind.TAIL)
def unrotated_part_left_unwritten(x, cos, sin, *, interleaved, out):
    rotated = 2 * cos.shape[-1]
    out[..., :rotated] = rotate(x, cos, sin, interleaved)[..., :rotated]


@fault("rope", Kind.STRIDES, isolated=True)
def sin_read_as_contiguous(x, cos, sin, *, interleaved):
    return rotate(x, cos, dense(sin), interleaved)


@fault("rope", Kind.GRID_LIMIT)
def token_index_in_16_bits(x, cos, sin, *, interleaved):
    tokens = np.arange(len(cos)) % 65536
    return rotate(x, cos[tokens], sin[tokens], interleaved)


@fault("rope", Kind.OPTION)
def partial_rotation_always_interleaved(x, cos, sin, *, interleaved):
    return rotate(x, cos, sin, interleaved or 2 * cos.shape[-1] < x.shape[-1])
