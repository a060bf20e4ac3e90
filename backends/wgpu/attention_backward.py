"""The gradients of attention: the forward pass, each query's terms, and a pass for each side."""

import math
from pathlib import Path

import numpy as np

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.attention import attention
from kernelgauge.backends.wgpu.attention_split import NO_WINDOW, QUAD_BYTES, WIDTH, Scoring
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, first_fit

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
TERMS = wgsl.Shader(Path(__file__).with_name("attention_backward_terms.wgsl"))
SUM = wgsl.Shader(Path(__file__).with_name("attention_backward_sum.wgsl"))

THREADS = 64
TEAM = 8
# A tile takes up to some 1400 loop iterations when loads are gathered, and lavapipe allows 65535.
MOST_CPU_TILES = 32
# The runs of a row are rounded up to these, so that few variants are compiled.
GPU_RUNS, CPU_RUNS = (16, 32, 64), ((576 + 512) // WIDTH,)

Side = tuple[wgsl.Array, wgsl.Array]


@backend.kernel("attention_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def attention_backward(
    dy: wgsl.Array,
    q: wgsl.Array,
    k: wgsl.Array,
    v: wgsl.Array,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: wgsl.Array | None = None,
    out: tuple[wgsl.Array, wgsl.Array, wgsl.Array],
) -> None:
    rows = dy.shape[:3]
    y, lse, terms = wgsl.empty(dy.shape), wgsl.empty(rows), wgsl.empty((*rows, 2))
    attention(q, k, v, scale=scale, causal=causal, window=window, mask=mask, out=(y, lse))
    groups = ceil_div(lse.size * TEAM, THREADS)
    TERMS.dispatch(
        groups, threads=THREADS, constants={"TEAM": TEAM}, dy=dy, y=y, lse=lse, terms=terms
    )
    scoring = Scoring(scale, causal, window, mask)
    _sweep((q, dy), (k, v), out[:1], terms, scoring)
    _sweep((k, v), (q, dy), out[1:], terms, scoring)


def _sweep(
    own: Side, other: Side, gradients: tuple[wgsl.Array, ...], terms: wgsl.Array, scoring: Scoring
) -> None:
    owns_keys = len(gradients) == 2
    (batch, heads, length, _), (_, other_heads, other_length, _) = own[0].shape, other[0].shape
    widths = [ceil_div(array.shape[3], WIDTH) * WIDTH for array in own]
    columns = sum(widths[: len(gradients)])
    threads = _count_threads(other_length, columns)
    quads, runs = _choose_tile(sum(widths) // WIDTH, threads, other)
    work = (batch, heads, ceil_div(length, 4 * quads), ceil_div(columns, 4 * threads))
    ratio = other_heads // heads if owns_keys else heads // other_heads
    tiles = ceil_div(other_length, threads) * (ratio if owns_keys else 1)
    if wgsl.context().gpu:
        splits = min(tiles, ceil_div(BUSY_THREADS, math.prod(work) * threads))
    else:
        splits = ceil_div(tiles, MOST_CPU_TILES)

    # Own row i meets the other side's rows from i + lowest to i + highest.
    nearest = 0 if scoring.causal else -NO_WINDOW
    farthest = min(scoring.window or NO_WINDOW, NO_WINDOW) - 1
    reach = (nearest, farthest) if owns_keys else (-farthest, -nearest)
    lowest, highest = (np.int32(other_length - length + edge) for edge in reach)

    partials = wgsl.empty((batch * heads * length, splits, columns))
    SHADER.dispatch(
        math.prod(work) * splits,
        threads=threads,
        constants={"QUADS": quads, "RUNS": runs},
        any_dtype=("own_first", "own_second", "mask"),
        own_first=own[0],
        own_second=own[1],
        other_first=other[0],
        other_second=other[1],
        terms=terms,
        mask=scoring.mask or wgsl.empty((1,)),
        partials=partials,
        work=work,
        ratio=ratio,
        owns_keys=owns_keys,
        lowest=lowest,
        highest=highest,
        scale=float(scoring.scale),
        masked=scoring.mask is not None,
        boolean_mask=scoring.mask is not None and scoring.mask.dtype == "bool",
    )
    parts = ((0, float(scoring.scale)), (widths[0], 1.0))
    for gradient, (first, factor) in zip(gradients, parts, strict=False):
        groups = ceil_div(partials.shape[0] * ceil_div(gradient.shape[3], 4), THREADS)
        SUM.dispatch(
            groups, threads=THREADS, partials=partials, out=gradient, first=first, factor=factor
        )


def _count_threads(other_length: int, columns: int) -> int:
    """A CPU runs idle threads one after another too, so a tiny problem gets a tiny workgroup."""
    if wgsl.context().gpu:
        return THREADS
    return 8 if other_length <= 8 and columns <= 16 else 32


def _choose_tile(runs: int, threads: int, other: Side) -> tuple[int, int]:
    """As many quads of own rows as fit in workgroup memory, up to four, and the runs to hold."""
    shared = wgsl.context()
    room = shared.workgroup_bytes // QUAD_BYTES
    most_runs = (room - 2 * threads) // WIDTH
    if runs > most_runs:
        raise kg.Unsupported("the two head sizes do not fit this device's workgroup memory")
    runs = min(first_fit(GPU_RUNS if shared.gpu else CPU_RUNS, runs), most_runs)
    # Compiling is what costs on a CPU, and loads that are not aligned are long to compile.
    if shared.gpu and all(array.is_aligned(WIDTH) for array in other):
        return min(room // (runs * WIDTH + 2 * threads), 4), runs
    return 1, runs
