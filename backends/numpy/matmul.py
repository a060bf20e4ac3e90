"""`np.matmul`, which is BLAS where the strides allow it."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("matmul", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def matmul(
    a: kg.Array, b: kg.Array, *, grouped: bool, out_dtype: str | None, out: kg.Array
) -> None:
    if grouped:
        a = np.repeat(a, b.shape[-3] // a.shape[-3], axis=-3)
    out[...] = f32(a) @ f32(b)
