"""Accumulation into part of an array."""

import numpy as np

from kernelgauge.references.approx import given, joined
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name


def acc(x: Array, y: Array, *, start: tuple[int, ...], step: tuple[int, ...]) -> Expected:
    """x, with y added to a strided view of it.

    x and y have one dtype and the same number of axes. Along each axis, y's entry i is added to
    x's entry `start + i * step`. y may be empty.
    """
    axes = zip(start, step, y.shape, strict=True)
    view = tuple(slice(first, first + size * gap, gap) for first, gap, size in axes)

    def laid_over(parts: list[Array]) -> Array:
        whole = np.array(parts[0])
        whole[view] = parts[1]
        return whole

    return rounded(joined(laid_over, x, given(x[view]) + y), dtype_name(x.dtype))
