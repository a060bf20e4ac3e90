"""Queries, keys and values of each kind, for the attention ops."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored, wide

HEAD_SIZES = (
    *((size, size) for size in (40, 64, 72, 80, 96, 128, 192, 256, 512)),
    (192, 128),  # DeepSeek's MLA in prefill
    (576, 512),  # and in decode
)
GQA_RATIOS = (1, 2, 3, 4, 6, 7, 8, 12, 16)
DATA = (
    "normal",
    "exact",  # equal logits and small whole values: a key too many or too few moves the mean
    "needle",  # one key at an edge takes a query's whole weight, unless it is hidden
    "twins",  # two such keys share it, so that one counted twice or a bad merge shows
    "low",  # all logits near -120: a padding key's logit of 0 would take over
    "high",  # near +120: exp overflows unless the maximum is subtracted
    "ramp",  # the running maximum rises in every tile
    "large",  # q @ k and the unnormalized sum of v pass 65504, all of one sign
    "tiny",  # v is subnormal or zero in f16, and q holds zeros of both signs
)

_NEEDLE_LOGIT = 24.0


@dataclass(frozen=True, kw_only=True)
class Geometry:
    """What the data has to know of a case."""

    batch: int
    kv_heads: int
    ratio: int
    lq: int
    lk: int
    dk: int
    dv: int
    scale: float
    window: int = 0


def operands(
    rng: Generator, g: Geometry, data: str, dtype: str
) -> tuple[kg.Array, kg.Array, kg.Array]:
    """q, k and v in `dtype`. Every batch and head has data of its own."""
    q_shape = (g.batch, g.kv_heads * g.ratio, g.lq, g.dk)
    k_shape, v_shape = ((g.batch, g.kv_heads, g.lk, size) for size in (g.dk, g.dv))
    # With this spread in q, and 1 in k, the logits have a spread of 1.
    unit = 1 / (abs(g.scale) * np.sqrt(g.dk))
    q = draw.normal(rng, q_shape, dtype, spread=1.5 * unit)
    k, v = draw.normal(rng, k_shape, dtype), draw.normal(rng, v_shape, dtype)
    direction = draw.signs(rng, (g.dk,))  # a shift along it is shared by every logit
    toward = direction * np.sign(g.scale) * unit / np.sqrt(g.dk)
    if data == "exact":
        q = draw.integers(rng, q_shape, dtype, -2, 2)
        k = np.broadcast_to(draw.integers(rng, (*k_shape[:2], 1, g.dk), dtype, -2, 2), k_shape)
        v = draw.integers(rng, v_shape, dtype, -3, 8)
    elif data in ("needle", "twins"):
        k = draw.signs(rng, k_shape)
        aim = _targets(rng, g, k) + (_targets(rng, g, k) if data == "twins" else 0.0)
        q = aim * _NEEDLE_LOGIT / (g.scale * g.dk)
    elif data in ("low", "high"):
        q = (120.0 if data == "high" else -120.0) / 8 * toward + wide(q) / 16
        k = 8 * direction + wide(k) / 2
    elif data == "ramp":
        q = 4 * toward + wide(q) / 4
        k = np.linspace(-6.0, 6.0, g.lk)[:, None] * direction + wide(k) / 2
    elif data == "large":
        # `scale_for` makes up for these sizes, so that the logits stay moderate.
        q, k = (
            draw.normal(rng, shape, dtype, spread=4.0, mean=48.0) for shape in (q_shape, k_shape)
        )
        v = draw.uniform(rng, v_shape, dtype, 20000.0, 60000.0)
    elif data == "tiny":
        q = draw.plant(rng, q, stored([0.0, -0.0], dtype), every=1)
        v = wide(v) * 64 * FLOATS["f16"].smallest_subnormal
    elif data == "nan":
        q = draw.plant(rng, q, stored([np.nan], dtype), every=3)
    return stored(q, dtype), stored(k, dtype), stored(v, dtype)


def scale_for(gain: float, dk: int, data: str) -> float:
    """`gain / sqrt(dk)`, so that a kernel which assumes the usual scale is wrong."""
    return float(gain / np.sqrt(dk) / (256 if data == "large" else 1))


def _targets(rng: Generator, g: Geometry, k: kg.Array) -> kg.Array:
    """For each query, the key that it is aimed at.

    Half aim at likely tile and split edges. The others aim at each side of their own position and
    of their window's start, where a key is either the last one seen or the first one hidden.
    """
    shape = (g.batch, g.kv_heads, g.ratio, g.lq)
    count = int(np.prod(shape))
    edges = rng.permutation(draw.edges(rng, g.lk, count)).reshape(shape)
    sides = [0, 1, *([1 - g.window, -g.window] if g.window else [])]
    near = np.arange(g.lq) + g.lk - g.lq + rng.choice(sides, shape)
    chosen = np.where((rng.random(shape) < 0.5) & (near >= 0) & (near < g.lk), near, edges)
    rows = np.take_along_axis(k, chosen.reshape(g.batch, g.kv_heads, -1, 1), axis=2)
    return rows.reshape(g.batch, -1, g.lq, g.dk)
