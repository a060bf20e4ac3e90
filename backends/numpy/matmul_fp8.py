"""Scales both operands into f32, and multiplies."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32

_SCALE_BLOCK = 128
_LARGEST = {"e4m3": 448.0, "e5m2": 57344.0}


def scaled(values: kg.Array, scale: kg.Array) -> kg.Array:
    for axis, length in enumerate(values.shape):
        if 1 < scale.shape[axis] < length:
            scale = np.repeat(scale, _SCALE_BLOCK, axis)
    return f32(f32(values) * scale[: values.shape[0], : values.shape[1]])


@backend.kernel("matmul_fp8", dtypes=["e4m3", "e5m2"])
@np.errstate(all="ignore")
def matmul_fp8(
    a: kg.Array,
    b: kg.Array,
    a_scale: kg.Array,
    b_scale: kg.Array,
    *,
    out_dtype: str,
    out_scale: float | None,
    out: kg.Array,
) -> None:
    result = scaled(a, a_scale) @ scaled(b, b_scale) * (out_scale or 1.0)
    largest = _LARGEST.get(out_dtype, np.inf)
    out[...] = np.clip(result, -largest, largest)
