"""Dividing attention among workgroups and merging their results, however K and V are addressed."""

import math
from dataclasses import dataclass
from pathlib import Path

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import BUSY_THREADS, ceil_div, first_fit, power_of_two

MERGE = wgsl.Shader(Path(__file__).with_name("attention_merge.wgsl"))

WIDTH = 8  # elements in a load
QUAD_BYTES = 16
NO_WINDOW = 2**30
# Keys for one workgroup on a CPU, and the loop iterations that it may take of lavapipe's 65535.
LONGEST_CPU_SPLIT, CPU_ITERATIONS = 1024, 2**15
# Head sizes are rounded up to these, so that few variants are compiled.
GPU_CAPACITIES, CPU_CAPACITIES = (128, 256, 576), (640,)
# For one quad of rows, and for more: the (key, quad) pairs that a thread scores at a time, its
# loads in flight (4 or 8), and the threads that fill a GPU.
_GPU_SIZES = ((4, 8, 131072), (8, 4, 65536))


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
    capacity: int  # the largest head size
    share: int  # threads that score their keys together
    unroll: int  # loads in flight
    busy_threads: int  # enough to fill a GPU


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
    tile = _choose_tile(ratio * length, keys, q.shape[3])
    pieces = max(ceil_div(value_size, WIDTH), 1)
    lanes = power_of_two(max(pieces, 8), at_most=tile.threads)
    work = (batch, keys.heads, ceil_div(ratio * length, 4 * tile.quads), ceil_div(pieces, lanes))
    window = NO_WINDOW if scoring.window is None else min(scoring.window, NO_WINDOW)
    splits = _count_splits(min(keys.longest, window + length), q.shape[3], math.prod(work), tile)
    partials = wgsl.empty((rows, splits, pieces * WIDTH + 4))
    zero = wgsl.empty((1,))
    shader.dispatch(
        math.prod(work) * splits,
        threads=tile.threads,
        constants={
            "QUADS": tile.quads,
            "SHARE": tile.share,
            "STEPS": tile.unroll // tile.share,
            "UNROLL": tile.unroll if wgsl.context().gpu else 1,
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
        width=WIDTH,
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


def _choose_tile(rows: int, keys: Keys, head_size: int) -> _Tile:
    """As many of a KV head's query rows as fit in workgroup memory, up to sixteen."""
    shared = wgsl.context()
    memory = shared.workgroup_bytes // QUAD_BYTES
    if shared.gpu:
        threads = 128 if memory - head_size > 1024 else 64  # fewer leave more memory for q
    else:  # it runs idle threads one after another too, so a tiny problem gets a tiny workgroup
        threads = 16 if keys.longest * head_size > 64 else 8
    # A thread takes a vec4f at most for the reductions, and a word for its row of V.
    room = memory - threads - threads // 4
    usual = GPU_CAPACITIES if shared.gpu else CPU_CAPACITIES
    capacity = first_fit(usual, ceil_div(head_size, 64) * 64)
    # A quad takes its q, its weights and its `Rows`.
    fitting = room // (capacity + threads + 3)
    if fitting == 0:
        raise kg.Unsupported(f"head size {head_size} does not fit this device's workgroup memory")
    # Loads that are not aligned are long to compile, so they get the smallest variant.
    if not (keys.blocks or (keys.k.is_aligned(WIDTH) and keys.v.is_aligned(WIDTH))):
        return _Tile(threads, 1, capacity, 1, 1, BUSY_THREADS)
    quads = power_of_two(ceil_div(rows, 4), at_most=4 if fitting >= 4 else min(fitting, 2))
    pairs, unroll, busy_threads = _GPU_SIZES[quads > 1]
    if not shared.gpu:
        quads, pairs, unroll = 1, 4, 4
    share = power_of_two(pairs // quads, at_most=4 if "subgroup" in shared.features else 1)
    return _Tile(threads, quads, capacity, share, unroll, busy_threads)


def _count_splits(keys: int, head_size: int, groups: int, tile: _Tile) -> int:
    tiles = max(ceil_div(keys, tile.threads), 1)
    if wgsl.context().gpu:
        wanted = ceil_div(tile.busy_threads, groups * tile.threads)
    else:
        by_iterations = max(CPU_ITERATIONS // (2 * head_size + 10 * tile.threads), 1)
        wanted = ceil_div(tiles, min(LONGEST_CPU_SPLIT // tile.threads, by_iterations))
    return ceil_div(tiles, ceil_div(tiles, wanted))
