"""The gradient of cross-entropy."""

import numpy as np

from kernelgauge.references.approx import where
from kernelgauge.references.elementary import exp
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.softmax import Distribution


def cross_entropy_backward(
    dloss: Array, logits: Array, labels: Array, *, ignore_index: int
) -> Expected:
    """The gradient for the logits of `cross_entropy`: `dloss * (softmax(logits) - onehot(label))`.

    `dloss` is f32 `[N]`, and the result has the logits' shape and dtype. A row whose label is
    `ignore_index` is zero.
    """
    # Going through the logarithm errs more than dividing by the sum, so this bound covers both.
    probabilities = exp(logits - Distribution(logits).log_sum)
    chosen = np.arange(logits.shape[-1]) == labels[:, None]
    gradient = where(chosen, probabilities - 1.0, probabilities) * dloss[:, None]
    counted = labels[:, None] != ignore_index
    return rounded(where(counted, gradient, 0.0), dtype_name(logits.dtype))
