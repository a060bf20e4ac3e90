"""Layer normalization."""

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.normalization import by_deviation


def layer_norm(x: Array, weight: Array, bias: Array, *, eps: float) -> Expected:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias` over the last axis.

    The variance divides by C, not C - 1. `weight` and `bias` are `[C]`, in x's dtype.
    """
    return rounded(by_deviation(x, eps).rows * weight + bias, dtype_name(x.dtype))
