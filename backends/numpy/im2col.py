"""One strided copy of the padded image for each tap of the kernel."""

import math

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend


@backend.kernel("im2col", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def im2col(
    x: kg.Array,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None,
    out: kg.Array,
) -> None:
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)])
    padded = padded.astype(kg.DTYPES[out_dtype] if out_dtype else x.dtype, copy=False)
    for number, tap in enumerate(np.ndindex(kernel)):
        axes = zip(tap, kernel, stride, dilation, padded.shape[2:], strict=True)
        window = [slice(at * gap, n - (k - 1 - at) * gap, step) for at, k, step, gap, n in axes]
        out[:, number :: math.prod(kernel)] = padded[:, :, *window].reshape(*x.shape[:2], -1)
