"""The gradient of padding by reflection."""

import numpy as np

from kernelgauge.references.approx import given, where
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name


def pad_reflect_1d_backward(dy: Array, *, left: int, right: int) -> Expected:
    """The gradient of `pad_reflect_1d`'s x, whose rows are `left + right` shorter than dy's.

    Each element is the sum of dy at the one, two or three places that it was copied to.
    """
    last = dy.shape[-1] - left - right - 1
    column = np.arange(last + 1)
    result = given(dy[..., left + column])
    for distance, reach, mirrored in (
        (column, left, left - column),
        (last - column, right, left + 2 * last - column),
    ):
        copied = (distance > 0) & (distance <= reach)
        result = where(copied, result + dy[..., np.where(copied, mirrored, 0)], result)
    return rounded(result, dtype_name(dy.dtype))
