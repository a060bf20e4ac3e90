"""Launches dequantize.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, blocks

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
_THREADS, _VALUES_EACH = 256, 8


@backend.kernel("dequantize", dtypes=list(blocks.SIZES))
def dequantize(
    data: Any, *, format: str, global_scale: float | None = None, out_dtype: str = "f32", out: Any
) -> None:
    source, target = cuda.merge_axes(cuda.tensor(data), cuda.tensor(out), keep=1)
    name = cuda.instance("dequantize", blocks.spelled(format))
    grid = cuda.ceil_div(out.size, _THREADS * _VALUES_EACH)
    _MODULE.launch(name, grid, _THREADS, source, target, 1 / (global_scale or 1.0))
