"""Launches the kernel in im2col.cu."""

from pathlib import Path
from typing import Any

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_BLOCK = 256
_PATCHES_PER_THREAD = 4
_BUSY_THREADS = 4096  # for each multiprocessor: two waves
_LARGEST_IMAGE = 1 << 30  # patches, rows and columns are counted in 32 bits


@backend.kernel("im2col", dtypes=["f32", "f16", "bf16"])
def im2col(
    x: Any,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None,
    out: Any,
) -> None:
    x, out = cuda.tensor(x), cuda.tensor(out)
    axes = list(zip(kernel, stride, padding, dilation, strict=True))
    if x.ndim == 3:  # a sequence is an image of height 1
        x, axes = x.padded().permute(1, 2, 0, 3), [(1, 1, 0, 1), *axes]
    if max(out.shape[-1], max(x.shape[2:]) + 2 * max(padding)) > _LARGEST_IMAGE:
        raise kg.Unsupported("an image has more than 2^30 patches, rows or columns")
    tap_rows = axes[0][0]
    threads = x.shape[0] * x.shape[1] * cuda.ceil_div(out.shape[-1], _PATCHES_PER_THREAD)
    if threads < _BUSY_THREADS * cuda.properties().multiprocessors:
        threads, tap_rows = threads * tap_rows, 1
    across = (x.shape[3] + 2 * padding[-1] - (kernel[-1] - 1) * dilation[-1] - 1) // stride[-1] + 1
    whole = out.is_aligned(_PATCHES_PER_THREAD * out.itemsize)
    dense = x.strides[3] == 1 and whole and out.shape[-1] % _PATCHES_PER_THREAD == 0
    name = cuda.instance("im2col", x.dtype, out_dtype or x.dtype, dense)
    down, along = (tuple(map(np.int32, axis)) for axis in axes)
    _MODULE.launch(
        name, cuda.ceil_div(threads, _BLOCK), _BLOCK, x, out, down, along, across, tap_rows
    )
