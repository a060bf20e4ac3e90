"""The gradients of layer normalization."""

from kernelgauge.references.approx import given
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.normalization import by_deviation, mean, over_rows


def layer_norm_backward(dy: Array, x: Array, weight: Array, *, eps: float) -> dict[str, Expected]:
    """`(dx, dweight, dbias)` of `layer_norm`, all in x's dtype, given its result's gradient `dy`.

    Nothing is saved from the forward pass, so the kernel measures each row again.
    """
    normalized = by_deviation(x, eps)
    unit, pull = normalized.rows, given(dy) * weight
    dx = (pull - mean(pull) - unit * mean(pull * unit)) * normalized.inverse
    gradients = {"dx": dx, "dweight": over_rows(unit * dy), "dbias": over_rows(dy)}
    return {name: rounded(value, dtype_name(x.dtype)) for name, value in gradients.items()}
