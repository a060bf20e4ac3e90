"""Dividing attention among workgroups and merging their results, however K and V are addressed."""

import math
from dataclasses import dataclass
from pathlib import Path

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, power_of_two

MERGE = wgsl.Shader(Path(__file__).with_name("attention_merge.wgsl"))

WIDTH = 8  # elements in a load
QUAD_BYTES = 16
NO_WINDOW = 2**30
# Keys for one workgroup on a CPU, which keeps a thread inside lavapipe's 65535 loop iterations.
LONGEST_CPU_SPLIT = 1024


@dataclass(frozen=True)
class Scoring:
    """The options that shape the logits, as the attention op defines them."""

    scale: float
    causal: bool = False
    window: int | None = None
    mask: wgsl.Array | None = None
    alibi: wgsl.Array | None = None
    softcap: float | None = None
    sinks: wgsl.Array | None = None


@dataclass(frozen=True)
class Keys:
    """K and V in any arrangement with a head's elements last. No sequence is over `longest`."""

    k: wgsl.Array
    v: wgsl.Array
    heads: int
    longest: int
    v_scale: float | None = None
    blocks: str | None = None  # "q8_0" or "q4_0"


@dataclass(frozen=True)
class _Tile:
    threads: int  # and keys
    quads: int  # of query rows
    unroll: int  # loads in flight
    capacity: int  # the largest head size


def attend(
    shader: wgsl.Shader,
    q: wgsl.Array,
    keys: Keys,
    scoring: Scoring,
    out: wgsl.Array,
    lse: wgsl.Array | None = None,
    **addressing: wgsl.Array | int,
) -> None:
    """Run a shader that includes attention_tile.wgsl. `addressing` is its own arguments.

    q is [B, Hq, Lq, Dk], out [B, Hq, Lq, Dv] and lse [B, Hq, Lq].
    """
    batch, heads, length, value_size = out.shape
    if (rows := batch * heads * length) == 0:
        return
    ratio = heads // keys.heads
    tile = _choose_tile(ratio * length, keys.longest, q.shape[3])
    pieces = max(ceil_div(value_size, WIDTH), 1)
    lanes = power_of_two(pieces, at_most=tile.threads)
    work = (batch, keys.heads, ceil_div(ratio * length, 4 * tile.quads), ceil_div(pieces, lanes))
    window = NO_WINDOW if scoring.window is None else min(scoring.window, NO_WINDOW)
    splits = _count_splits(min(keys.longest, window + length), math.prod(work), tile)
    partials = wgsl.empty((rows, splits, pieces * WIDTH + 4))
    zero = wgsl.empty((1,))
    shader.dispatch(
        math.prod(work) * splits,
        threads=tile.threads,
        constants={
            "QUADS": tile.quads,
            "UNROLL": tile.unroll,
            "CAPACITY": tile.capacity,
            "BLOCKS": keys.blocks,
        },
        # Neither is read in an inner loop. An absent option is a zero, which saves more variants.
        any_dtype=("q", "mask"),
        q=q,
        k=keys.k,
        v=keys.v,
        mask=scoring.mask or zero,
        alibi=scoring.alibi or zero,
        partials=partials,
        work=work,
        ratio=ratio,
        slices=tile.threads // lanes,
        scale=float(scoring.scale),
        softcap=float(scoring.softcap or 0),
        causal=scoring.causal,
        window=window,
        masked=scoring.mask is not None,
        boolean_mask=scoring.mask is not None and scoring.mask.dtype == "bool",
        **addressing,
    )
    team = power_of_two(splits // 2, at_most=32)
    MERGE.dispatch(
        ceil_div(rows * 2 * pieces * team, 64),
        threads=64,
        partials=partials,
        sinks=scoring.sinks or zero,
        out=out,
        lse=lse or wgsl.empty((batch, heads, length)),
        has_sinks=scoring.sinks is not None,
        team=team,
        v_scale=1.0 if keys.v_scale is None else float(keys.v_scale),
    )


def _choose_tile(rows: int, keys: int, head_size: int) -> _Tile:
    """As many of a KV head's query rows as fit in workgroup memory, up to sixteen."""
    shared = wgsl.context()
    # A CPU runs idle threads one after another too, so a tiny problem gets a tiny workgroup.
    threads = 128 if shared.gpu else 64 if keys * head_size > 64 else 8
    # A CPU gets one small variant for all usual head sizes, since there compiling is what costs.
    capacity = ceil_div(max(head_size, 1 if shared.gpu else 640), 32) * 32
    # The reductions take a vec4f a thread at most. A quad takes its q, its weights and its `Rows`.
    room = shared.workgroup_bytes // QUAD_BYTES - threads
    fitting = room // (capacity + threads + 3)
    if fitting == 0:
        raise kg.Unsupported(f"head size {head_size} does not fit this device's workgroup memory")
    if not shared.gpu:
        return _Tile(threads, 1, 1, capacity)
    return _Tile(threads, min(ceil_div(rows, 4), fitting, 4), 4, capacity)


def _count_splits(keys: int, groups: int, tile: _Tile) -> int:
    tiles = max(ceil_div(keys, tile.threads), 1)
    if wgsl.context().gpu:
        wanted = ceil_div(BUSY_THREADS, groups * tile.threads)
    else:
        wanted = ceil_div(tiles * tile.threads, LONGEST_CPU_SPLIT)
    return ceil_div(tiles, ceil_div(tiles, wanted))
