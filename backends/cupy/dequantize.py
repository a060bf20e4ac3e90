"""Launches dequantize.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, block_rows, blocks

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
_THREADS, _BATCH = 256, 4
_FEWEST_LANES = 16  # whose vectors make up whole blocks in every format


@backend.kernel("dequantize", dtypes=list(blocks.SIZES))
def dequantize(
    data: Any, *, format: str, global_scale: float | None = None, out_dtype: str = "f32", out: Any
) -> None:
    if out.size == 0:
        return
    source, target = block_rows.longest(cuda.tensor(data), cuda.tensor(out))
    columns = target.shape[-1]
    threads = cuda.ceil_div(columns, _BATCH * target.vector_width)
    lanes = min(max(cuda.next_power_of_two(threads), _FEWEST_LANES), _THREADS)
    parts = cuda.ceil_div(threads, lanes)
    name = cuda.instance("dequantize", blocks.spelled(format))
    grid = cuda.ceil_div(target.size // columns * parts * lanes, _THREADS)
    factor = 1 / (global_scale or 1.0)
    _MODULE.launch(name, grid, _THREADS, source, target, factor, parts, lanes.bit_length() - 1)
