"""The gradient of GELU."""

import numpy as np

from kernelgauge.references.activations import gelu_slope
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, dtype_name, wide


def gelu_backward(dy: Array, x: Array, *, approximate: bool) -> Expected:
    """`dy` times the derivative of `gelu` at x. The two have one shape and dtype.

    Where x is infinite, the result may be the limit or NaN.
    """
    result = gelu_slope(x, approximate) * dy
    other = np.where(np.isinf(wide(x)), np.nan, result.value)
    return Expected(result, dtype_name(dy.dtype), alternative=other)
