"""Cross-entropy."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.softmax import exponentials


@backend.kernel("cross_entropy", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def cross_entropy(logits: kg.Array, labels: kg.Array, *, ignore_index: int, out: kg.Array) -> None:
    counted = labels != ignore_index
    weights, top = exponentials(f32(logits))
    chosen = f32(logits[np.arange(len(labels)), np.where(counted, labels, 0)])
    out[...] = np.where(counted, np.log(weights.sum(-1)) + (top[:, 0] - chosen), 0)
