"""The global norm of a model's gradients."""

import numpy as np

from kernelgauge.references.approx import Approx
from kernelgauge.references.elementary import sqrt
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array
from kernelgauge.references.normalization import lean_of_squares
from kernelgauge.references.precision import Precision
from kernelgauge.references.sums import total

# One step for the square. A kernel may also take each tensor's norm and square it again, which is
# twice a root's error and one more product.
_STEPS_FOR_EACH_SQUARE = 8


def grad_norm(grads: list[Array]) -> Expected:
    """The L2 norm of all the elements of a list of tensors: an f32 scalar.

    The tensors share a dtype and have 1 to 4 axes. Some or all of them may have no elements.
    """
    return rounded(global_norm(grads), "f32")


def global_norm(grads: list[Array]) -> Approx:
    # The squares' own errors are added to the sum, which spares arrays as long as the gradients.
    squares = np.concatenate([grad.astype(np.float32).ravel() for grad in grads], dtype=np.float64)
    summed = total(Approx(np.square(squares, out=squares)), as_written=False)
    lean = lean_of_squares(grads[0], squares.size)

    def squaring(precision: Precision) -> Array:
        relative = _STEPS_FOR_EACH_SQUARE * precision.step + lean
        return np.asarray(relative * summed.value + squares.size * precision.underflow)

    return sqrt(summed.widened(squaring))
