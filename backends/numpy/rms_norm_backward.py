"""RMSNorm's gradients."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.rms_norm import inverse_root


def over_rows(terms: kg.Array) -> kg.Array:
    return f32(terms.sum(tuple(range(terms.ndim - 1))))


@backend.kernel("rms_norm_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def rms_norm_backward(
    dy: kg.Array, x: kg.Array, weight: kg.Array, *, eps: float, out: tuple[kg.Array, ...]
) -> None:
    dx, dweight = out
    inverse = inverse_root(f32(x), eps)
    unit, pull = f32(x) * inverse, f32(dy) * f32(weight)
    dx[...] = (pull - unit * (pull * unit).mean(-1, keepdims=True)) * inverse
    dweight[...] = over_rows(f32(dy) * unit)
