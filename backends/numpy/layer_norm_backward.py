"""LayerNorm's gradients."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.layer_norm import centred
from kernelgauge.backends.numpy.rms_norm import inverse_root
from kernelgauge.backends.numpy.rms_norm_backward import over_rows


@backend.kernel("layer_norm_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def layer_norm_backward(
    dy: kg.Array, x: kg.Array, weight: kg.Array, *, eps: float, out: tuple[kg.Array, ...]
) -> None:
    dx, dweight, dbias = out
    rows, pull = centred(f32(x)), f32(dy) * f32(weight)
    inverse = inverse_root(rows, eps)
    unit = rows * inverse
    dx[...] = (centred(pull) - unit * (pull * unit).mean(-1, keepdims=True)) * inverse
    dweight[...] = over_rows(f32(dy) * unit)
    dbias[...] = over_rows(f32(dy))
