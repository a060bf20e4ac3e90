"""Softmax's gradient."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("softmax_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def softmax_backward(dy: kg.Array, y: kg.Array, *, scale: float, out: kg.Array) -> None:
    pull, weights = f32(dy), f32(y)
    out[...] = (pull - (pull * weights).sum(-1, keepdims=True)) * weights * scale
