"""Chooses how many threads share a softmax row. The kernels are in softmax*.cu."""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_ring

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
_RING = cuda.Module(Path(__file__).with_name("softmax_ring.cu"))

_WARP = 32
_SMALLEST_BLOCK, _CHUNK_BLOCK, _LARGEST_BLOCK = 128, 256, 512
# The elements that a thread holds. Many keep more loads in flight; few spread a small input wider.
_FEW, _MANY = 8, 32
_MOST_CHUNKS_MERGED_BY_EACH_BLOCK = 128


@backend.kernel("softmax", dtypes=["f32", "f16", "bf16"], precision=kg.Precision(math="fast"))
def softmax(x: Any, *, scale: float, mask: Any = None, alibi: Any = None, out: Any) -> None:
    x, out = cuda.tensor(x), cuda.tensor(out)
    if x.size == 0:
        return
    biased = mask is not None or alibi is not None
    if mask is not None:
        mask = cuda.tensor(mask).broadcast_to(x.shape)
    if not biased:
        x, out = cuda.merge_axes(x, out, keep=1)
    columns = x.shape[-1]
    rows = x.size // columns
    vectorized = x.is_aligned() and out.is_aligned() and columns % x.vector_width == 0
    width = x.vector_width if vectorized else 1

    def launch(step: str, held: int, blocks: int, threads: int, *division: Any) -> None:
        name = cuda.instance("softmax", x.dtype, width, held, biased, step)
        _MODULE.launch(name, blocks, threads, x, mask, alibi, out, scale, *division)

    if columns <= _LARGEST_BLOCK * _MANY:
        held = _elements_per_thread(rows, columns)
        team = cuda.ceil_div(columns, held)
        if team <= _WARP:
            team, threads = cuda.next_power_of_two(team), _SMALLEST_BLOCK
        else:
            team = threads = cuda.ceil_div(team, _WARP) * _WARP
        launch("kWholeRow", held, cuda.ceil_div(rows * team, threads), threads, team, 1, None, 0)
        return

    if vectorized and not biased and 2 * rows >= cuda.properties().multiprocessors:
        name = cuda.instance("softmax_ring", x.dtype)
        row_ring.launch(_RING, name, x, x, out, scale)
        return

    parts = chunks = cuda.ceil_div(columns, _CHUNK_BLOCK * _MANY)
    summaries = cuda.empty((rows, parts, 2))
    launch("kSummarize", _MANY, rows * chunks, _CHUNK_BLOCK, _CHUNK_BLOCK, chunks, summaries, parts)
    if chunks > _MOST_CHUNKS_MERGED_BY_EACH_BLOCK:
        merged = cuda.empty((rows, 2))
        _MODULE.launch("merge_summaries", rows, _WARP, summaries, chunks, merged)
        summaries, parts = merged, 1
    launch("kFinish", _MANY, rows * chunks, _CHUNK_BLOCK, _CHUNK_BLOCK, chunks, summaries, parts)


def _elements_per_thread(rows: int, columns: int) -> int:
    if columns > _LARGEST_BLOCK * _FEW:
        return _MANY
    fills_the_device = rows * columns >= cuda.properties().multiprocessors * _LARGEST_BLOCK * _MANY
    # With fewer than four threads to a row, a load would use only part of what it fetches.
    return _MANY if fills_the_device and columns > 2 * _MANY else _FEW
