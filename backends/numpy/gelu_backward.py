"""The gradient of GELU, by the product rule."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.activations import CUBIC, ROOT_2_OVER_PI, gelu_gate


@backend.kernel("gelu_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def gelu_backward(dy: kg.Array, x: kg.Array, *, approximate: bool, out: kg.Array) -> None:
    x = f32(x)
    gate = gelu_gate(x, approximate)
    bell = (
        2 * gate * (1 - gate) * (1 + 3 * CUBIC * x * x) if approximate else np.exp(-x * x / 2) / 2
    )
    out[...] = f32(dy) * (gate + x * ROOT_2_OVER_PI * bell)
