"""The gradient of softmax."""

from kernelgauge.references.approx import given
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.sums import total


def softmax_backward(dy: Array, y: Array, *, scale: float) -> Expected:
    """The gradient for x of `y = softmax(x * scale + mask)`: `scale * y * (dy - sum(dy * y))`.

    The sum is over the last axis. y is taken as stored, whether or not its rows sum to one.
    """
    pull = given(dy)
    return rounded((pull - total(pull * y, keepdims=True)) * y * scale, dtype_name(dy.dtype))
