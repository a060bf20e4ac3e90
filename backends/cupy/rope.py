"""Launches the kernel in rope.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_BLOCK = 128
_HEADS_PER_THREAD = 4


@backend.kernel("rope", dtypes=["f32", "f16", "bf16"])
def rope(x: Any, cos: Any, sin: Any, *, interleaved: bool, out: Any) -> None:
    x, out = cuda.tensor(x), cuda.tensor(out)
    batch, heads, positions, columns = x.shape
    width = x.vector_width
    if not (x.is_aligned() and out.is_aligned()) or cos.shape[-1] % width or columns % width:
        width = 1
    slots = cuda.ceil_div(columns, 2 * width)
    threads = batch * cuda.ceil_div(heads, _HEADS_PER_THREAD) * positions * slots
    name = cuda.instance("rope", x.dtype, width, bool(interleaved))
    _MODULE.launch(name, cuda.ceil_div(threads, _BLOCK), _BLOCK, x, cos, sin, out, slots)
