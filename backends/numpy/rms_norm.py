"""RMSNorm."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


def inverse_root(rows: kg.Array, eps: float) -> kg.Array:
    return f32(1 / np.sqrt(np.square(rows).mean(-1, keepdims=True) + eps))


@backend.kernel("rms_norm", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def rms_norm(x: kg.Array, weight: kg.Array, *, eps: float, out: kg.Array) -> None:
    rows = f32(x)
    out[...] = rows * inverse_root(rows, eps) * f32(weight)
