"""Which cases can have a `repeat` above 1."""

import math
from collections.abc import Sequence

import kernelgauge as kg


def fits(repeat: int, shape: Sequence[int], dtype: str, *layouts: str) -> bool:
    """Whether arrays of this shape and dtype, in these layouts, can be laid end to end."""
    if repeat <= 1:
        return repeat == 1
    size = math.prod(shape) * kg.DTYPES[dtype].itemsize
    # An output that is in place lies as its operand does.
    return size > 0 and size % 16 == 0 and set(layouts) <= {"contiguous", "inplace"}
