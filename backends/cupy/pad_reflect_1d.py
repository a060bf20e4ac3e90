"""Launches the kernel in pad_reflect_1d.cu."""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_WARPS = 8
_COLUMNS_PER_WARP = 256
_LONGEST_ROW = 1 << 30  # columns are counted in 32 bits


def launch(kernel: str, source: Any, out: Any, left: int) -> None:
    source, out = cuda.merge_axes(cuda.tensor(source), cuda.tensor(out), keep=1)
    columns = out.shape[-1]
    if max(columns, source.shape[-1]) > _LONGEST_ROW:
        raise kg.Unsupported("a row has more than 2^30 elements")
    warps = out.size // columns * cuda.ceil_div(columns, _COLUMNS_PER_WARP)
    name = cuda.instance(kernel, out.dtype)
    _MODULE.launch(name, cuda.ceil_div(warps, _WARPS), 32 * _WARPS, source, out, left)


@backend.kernel("pad_reflect_1d", dtypes=["f32", "f16", "bf16"])
def pad_reflect_1d(x: Any, *, left: int, right: int, out: Any) -> None:
    launch("pad_reflect_1d", x, out, left)
