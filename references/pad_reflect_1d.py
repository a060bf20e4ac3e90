"""Padding rows with their mirror images."""

import numpy as np

from kernelgauge.references.expected import Expected, exactly
from kernelgauge.references.formats import Array


def pad_reflect_1d(x: Array, *, left: int, right: int) -> Expected:
    """Adds `left` and `right` elements to the last axis, mirrored about its first and last.

    The edge is not repeated, so both are less than the axis's length. x has 2 to 4 axes.
    """
    last = x.shape[-1] - 1
    return exactly(x[..., last - np.abs(last - np.abs(np.arange(-left, last + 1 + right)))])
