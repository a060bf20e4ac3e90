"""The host's side of matmul_decoded.wgsl: tiles or vectors, and splits of K."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.matmul import (
    COLUMNS_AT_ONCE,
    CPU_THREADS,
    LONGEST_RUN,
    WIDTH,
    Tiling,
    most_vectors,
)
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, power_of_two

FINISH = wgsl.Shader(Path(__file__).with_name("matmul_finish.wgsl"))
WIDEN = wgsl.Shader(Path(__file__).with_name("matmul_widen.wgsl"))
GROUP = 32
# A mat-vec's threads in a workgroup, and in all with one or two vectors and with more.
_VECTORS = (128, 131072, 65536)


@dataclass(frozen=True)
class _Plan:
    """`team` threads take each of the `pieces` (down, across) of a result, in each split."""

    pieces: tuple[int, int]
    threads: int
    team: int
    splits: int
    constants: Mapping[str, Any]


def _in_tiles(entries: int, rows: int, columns: int, depth: int) -> _Plan:
    tiling = Tiling.of(rows, columns)
    tiles = tiling.tiles(rows, columns)
    to_fill = min(BUSY_THREADS // (entries * math.prod(tiles) * tiling.threads), depth // 256)
    splits = max(to_fill if wgsl.context().gpu else 1, ceil_div(depth, LONGEST_RUN), 1)
    return _Plan(tiles, tiling.threads, tiling.threads, splits, {"TILED": True, **tiling.constants})


def _in_vectors(entries: int, rows: int, columns: int, depth: int) -> _Plan:
    gpu = wgsl.context().gpu
    # A CPU compiles one small shape and repeats it.
    down, across = (4, power_of_two(columns, at_most=COLUMNS_AT_ONCE)) if gpu else (2, 2)
    threads, for_few, for_many = _VECTORS
    threads, busy_threads = threads if gpu else CPU_THREADS, for_few if across < 4 else for_many
    pieces = ceil_div(rows, down), ceil_div(columns, across)
    wanted = min(max(ceil_div(busy_threads, entries * math.prod(pieces)), 32), depth // 16)
    team = power_of_two(max(wanted, 4), at_most=threads)
    splits = max(ceil_div(depth, LONGEST_RUN * team), 1)
    return _Plan(pieces, threads, team, splits, {"TILED": False, "ROWS": down, "COLUMNS": across})


def multiply(
    shader: wgsl.Shader,
    out: wgsl.Array,
    depth: int,
    *,
    factor: float = 1.0,
    constants: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> None:
    """Runs a shader that includes matmul_decoded.wgsl, with its own constants and arguments."""
    if out.size == 0:
        return
    out = out.padded()
    outer, inner, rows, columns = out.shape
    choose = _in_vectors if columns <= most_vectors() else _in_tiles
    plan = choose(outer * inner, rows, columns, depth)
    # fp8 must be saturated, and a CPU would compile the whole shader again for each dtype.
    direct = plan.splits == 1 and out.itemsize >= (2 if wgsl.context().gpu else 4)
    target = out if direct else wgsl.empty((plan.splits * outer, *out.shape[1:]))
    work = (plan.splits * outer, inner, *plan.pieces)
    shader.dispatch(
        ceil_div(math.prod(work) * plan.team, plan.threads),
        threads=plan.threads,
        constants={**plan.constants, **(constants or {})},
        out=target,
        work=work,
        outer=outer,
        team=plan.team,
        depth=depth,
        run=ceil_div(depth, plan.splits * GROUP) * GROUP,
        factor=float(factor),
        **arguments,
    )
    if not direct:
        FINISH.dispatch(ceil_div(out.size, 256), partials=target, out=out)


def readable(b: wgsl.Array) -> wgsl.Array:
    """Activations along the last axis, copied unless the product can load eight at once.

    Every row of weights reads them, so one copy pays for itself. A CPU always takes f32, which
    spares it a shader for each dtype.
    """
    if b.is_aligned(WIDTH) and (wgsl.context().gpu or b.dtype == "f32"):
        return b
    copy = wgsl.empty((*b.shape[:-1], WIDTH * ceil_div(b.shape[-1], WIDTH)))
    WIDEN.dispatch(ceil_div(copy.size, 256), any_dtype=("b",), b=b, out=copy)
    return copy


def has_few_rows(out: wgsl.Array) -> bool:
    """Whether to swap the operands, so that the short side becomes the vectors."""
    return out.shape[0] <= most_vectors() < out.shape[1]
