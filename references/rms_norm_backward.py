"""The gradients of root-mean-square normalization."""

from kernelgauge.references.approx import given
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.normalization import by_root_mean_square, mean, over_rows


def rms_norm_backward(dy: Array, x: Array, weight: Array, *, eps: float) -> dict[str, Expected]:
    """`(dx, dweight)` of `rms_norm`, both in x's dtype, given its result's gradient `dy`.

    Nothing is saved from the forward pass, so the kernel measures each row again.
    """
    normalized = by_root_mean_square(x, eps)
    unit, pull = normalized.rows, given(dy) * weight
    dx = (pull - unit * mean(pull * unit)) * normalized.inverse
    dtype = dtype_name(x.dtype)
    return {"dx": rounded(dx, dtype), "dweight": rounded(over_rows(unit * dy), dtype)}
