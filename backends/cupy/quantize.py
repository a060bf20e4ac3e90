"""Launches quantize.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, block_rows, blocks

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
_THREADS = 128


@backend.kernel("quantize", dtypes=["f32", "f16", "bf16"])
def quantize(x: Any, *, format: str, global_scale: float | None = None, out: Any) -> None:
    source, target = block_rows.longest(cuda.tensor(x), cuda.tensor(out))
    is_dense = source.size == source.shape[-1] and source.is_aligned() and target.is_aligned()
    name = cuda.instance("quantize", blocks.spelled(format))
    grid = cuda.ceil_div(x.size, _THREADS * (16 if format == "nvfp4" else 32))
    _MODULE.launch(name, grid, _THREADS, source, target, global_scale or 1.0, is_dense)
