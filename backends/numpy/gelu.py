"""GELU as x times its gate."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.activations import gelu_gate


@backend.kernel("gelu", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def gelu(x: kg.Array, *, approximate: bool, out: kg.Array) -> None:
    x = f32(x)
    out[...] = x * gelu_gate(x, approximate)
