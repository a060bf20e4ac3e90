"""The gradient of cross-entropy."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.softmax import exponentials


@backend.kernel("cross_entropy_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def cross_entropy_backward(
    dloss: kg.Array, logits: kg.Array, labels: kg.Array, *, ignore_index: int, out: kg.Array
) -> None:
    counted = labels != ignore_index
    weights, _ = exponentials(f32(logits))
    weights /= weights.sum(-1, keepdims=True)
    weights[counted, labels[counted]] -= 1
    out[...] = np.where(counted[:, None], weights * dloss[:, None], 0)
