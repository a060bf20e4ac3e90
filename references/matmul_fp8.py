"""Matrix multiplication of scaled fp8 operands."""

import numpy as np

from kernelgauge.references.approx import Approx
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import FLOATS, Array, wide
from kernelgauge.references.sums import product

SCALE_BLOCK = 128


def matmul_fp8(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    *,
    out_dtype: str,
    out_scale: float | None = None,
) -> Expected:
    """`(a * a_scale) @ (b * b_scale) * out_scale`, for a `[M,K]` and b `[K,N]` in e4m3 or e5m2.

    The scales are f32 matrices. Along each axis, a scale has one entry in all, one for each
    element, or one for each 128 elements (rounded up); along K, never one for each element. So
    `[1,1]` is per tensor, `[M,1]` and `[1,N]` are per row, and `[M,K/128]` with `[K/128,N/128]` is
    DeepSeek's recipe.

    `out_scale` comes only with an fp8 `out_dtype`. A result too large for e4m3 saturates, and one
    too large for e5m2 saturates or becomes infinite.
    """
    left, right = wide(a) * spread(a_scale, a.shape), wide(b) * spread(b_scale, b.shape)
    unscaled = product(left, right, tensor_cores=True)
    # A kernel may apply the two scales to the finished sum.
    result = unscaled.widened(lambda precision: precision.step * np.abs(unscaled.value))
    if out_scale is not None:
        result = result * out_scale
    if out_dtype not in ("e4m3", "e5m2"):
        return rounded(result, out_dtype)
    largest = FLOATS[out_dtype].largest
    saturated = Approx(np.clip(result.value, -largest, largest), result.error)
    return Expected(saturated, out_dtype, alternative=result.value if out_dtype == "e5m2" else None)


def spread(scale: Array, shape: tuple[int, ...]) -> Array:
    """A scale matrix that broadcasts to its operand's shape."""
    for axis, length in enumerate(shape):
        if scale.shape[axis] not in (1, length):
            scale = np.take(scale, np.arange(length) // SCALE_BLOCK, axis)
    return wide(scale)
