"""Cross-entropy between logits and class labels."""

import numpy as np

from kernelgauge.references.approx import where
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array
from kernelgauge.references.softmax import Distribution


def cross_entropy(logits: Array, labels: Array, *, ignore_index: int) -> Expected:
    """Each row's loss `log(sum(exp(logits))) - logits[label]`, as f32 `[N]`.

    `logits` is `[N,V]` and may hold -inf; `labels` is i32 `[N]`. A row whose label is
    `ignore_index`, which may be a class or lie outside them, has a loss of zero. A NaN or +inf
    makes any other row's loss NaN.
    """
    counted = labels != ignore_index
    chosen = logits[np.arange(len(labels)), np.where(counted, labels, 0)]
    return rounded(where(counted, Distribution(logits).log_sum[:, 0] - chosen, 0.0), "f32")
