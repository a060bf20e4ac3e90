"""Divides a rotation among the threads of rope.cuh, and launches the kernel in rope.cu."""

import math
from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend

MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_BLOCK = 128
_DEEPEST_BLOCK = 64  # CUDA's limit on a block's third axis
_HEADS_PER_THREAD = 4


def rotate(
    module: cuda.Module, x: Any, out: Any, *arguments: Any, half: int, interleaved: bool
) -> None:
    """Launches the kernel that is named as its file. `half` pairs of each row turn."""
    x, out = cuda.tensor(x), cuda.tensor(out)
    if x.size == 0:
        return
    batch, heads, positions, columns = x.shape
    width = x.vector_width
    if not (x.is_aligned() and out.is_aligned()) or half % width or columns % width:
        width = 1
    slots, groups = cuda.ceil_div(columns, 2 * width), cuda.ceil_div(heads, _HEADS_PER_THREAD)
    along = _even_part(slots, _BLOCK)
    across = _even_part(groups, _BLOCK // along)
    block = (along, across, min(_BLOCK // (along * across), _DEEPEST_BLOCK))
    blocks = math.prod(map(cuda.ceil_div, (slots, groups, batch * positions), block))
    name = cuda.instance(module.source.path.stem, x.dtype, width, bool(interleaved))
    module.launch(name, blocks, block, x, out, *arguments)


def _even_part(count: int, largest: int) -> int:
    """The size of the fewest equal parts that cover `count` and do not exceed `largest`."""
    return cuda.ceil_div(count, cuda.ceil_div(count, largest))


@backend.kernel("rope", dtypes=["f32", "f16", "bf16"])
def rope(x: Any, cos: Any, sin: Any, *, interleaved: bool, out: Any) -> None:
    rotate(MODULE, x, out, cos, sin, 1.0, half=cos.shape[-1], interleaved=interleaved)
