"""LayerNorm in two passes: the mean, and then the variance about it."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.rms_norm import inverse_root


def centred(rows: kg.Array) -> kg.Array:
    return f32(rows - rows.mean(-1, keepdims=True))


@backend.kernel("layer_norm", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def layer_norm(x: kg.Array, weight: kg.Array, bias: kg.Array, *, eps: float, out: kg.Array) -> None:
    rows = centred(f32(x))
    out[...] = rows * inverse_root(rows, eps) * f32(weight) + f32(bias)
