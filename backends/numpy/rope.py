"""RoPE on two strided views of the head."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("rope", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def rope(x: kg.Array, cos: kg.Array, sin: kg.Array, *, interleaved: bool, out: kg.Array) -> None:
    half = cos.shape[-1]
    first = slice(0, 2 * half, 2) if interleaved else slice(0, half)
    second = slice(1, 2 * half, 2) if interleaved else slice(half, 2 * half)
    real, imaginary = f32(x[..., first]), f32(x[..., second])
    out[..., first], out[..., second] = real * cos - imaginary * sin, real * sin + imaginary * cos
    out[..., 2 * half :] = x[..., 2 * half :]
