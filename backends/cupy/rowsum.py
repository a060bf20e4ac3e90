"""Divides row sums among teams. The kernels are in rowsum.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_team

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_QUAD = 4
_BATCH = 4
_LARGEST_TEAM = 256
_BLOCKS_FOR_EACH_MULTIPROCESSOR = 8
_SHORT_ROW_BYTES, _SHORT_BLOCK = 256, 128


@backend.kernel("rowsum", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"])
def rowsum(x: Any, *, out: Any) -> None:
    out = cuda.tensor(out)
    if out.size:
        _sum(
            *cuda.merge_axes(
                cuda.tensor(x), out.strided((*out.shape, 1), (*out.strides, 0)), keep=1
            )
        )


def _sum(x: cuda.Tensor, out: cuda.Tensor) -> None:
    """`out` has x's axes, the last with one entry."""
    rows, columns = out.size, x.shape[-1]
    is_aligned = row_team.vector_width(x) > 1
    if is_aligned and x.ndim == 2 and columns * x.itemsize <= _SHORT_ROW_BYTES:
        name = cuda.instance("rowsum_short", x.dtype)
        _MODULE.launch(name, cuda.ceil_div(rows, _SHORT_BLOCK), _SHORT_BLOCK, x, out)
        return
    batch = _BATCH * x.vector_width
    # Two batches a thread halve the cost of finding a row and of the sum across the team.
    team = row_team.Team.of(max(cuda.ceil_div(columns, 2 * batch), _QUAD), _LARGEST_TEAM)
    wanted = cuda.properties().multiprocessors * _BLOCKS_FOR_EACH_MULTIPROCESSOR // rows
    chunks = max(min(wanted, columns // (2 * batch * _LARGEST_TEAM)), 1)
    length = cuda.ceil_div(columns, chunks * batch) * batch
    sums = out if chunks == 1 else cuda.tensor(cuda.empty((*out.shape[:-1], chunks)))
    name = cuda.instance("rowsum", x.dtype, is_aligned)
    _MODULE.launch(name, team.blocks(rows * chunks), team.threads, x, sums, length, team.size)
    if chunks > 1:
        _sum(sums, out)
