"""Inputs that the quantized ops share: blocks drawn field by field, and activations to match."""

import math

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references import blocks, fp4
from kernelgauge.references.formats import FLOATS, stored

FORMATS = tuple(blocks.FORMATS)
# A block's bytes stay together, and its f16 fields stay aligned.
OUTPUT_LAYOUTS = ("contiguous", "padded", "fused", "junk", "offset2")
LAYOUTS = (*OUTPUT_LAYOUTS, "stride0")
DATA = ("normal", "exact", "needle", "positive", "wide", "nan")
SHARP = ("exact", "needle", "normal")

# A large array repeats this many blocks. The count is prime, so that no two rows are alike.
_POOL = 32749
# Weights and activations of this size have products that overflow f16.
_LARGE = 400.0


def weights(rng: Generator, shape: tuple[int, ...], block_format: str, data: str) -> kg.Array:
    """Blocks for values of this shape, of a kind in `DATA`. They use every code evenly."""
    layout = blocks.FORMATS[block_format]
    runs = min(math.prod(shape) // layout.size, _POOL) * layout.size // layout.run
    allowed = np.flatnonzero((layout.levels >= 0) | (data != "positive")).astype(np.uint8)
    codes = rng.choice(allowed, (runs, layout.run))
    top = np.abs(layout.levels).max()
    if data == "exact":
        scale = 2.0 ** (rng.integers(0, 3, (runs, 1)) - np.ceil(np.log2(top)))
        minimum = -scale * rng.integers(0, top, (runs, 1))
    else:
        scale = rng.uniform(0.3, 1.0, (runs, 1)) * (_LARGE if data == "positive" else 2.0) / top
        minimum = (
            scale * top * rng.uniform(0.3, 0.7, (runs, 1)) * (0.3 if data == "positive" else -1)
        )
    if data == "wide":  # down through the subnormal scales, and zero
        shrink = 2.0 ** -rng.integers(0, 24, (runs, 1)) * (rng.random((runs, 1)) < 0.9)
        scale, minimum = scale * shrink, minimum * shrink
    if block_format in fp4.RUN:
        scale = fp4.scale_for(scale * fp4.LARGEST, block_format)
    elif data != "positive":
        signs = draw.signs(rng, (runs, 1))
        scale, minimum = scale * signs, minimum * signs
    pool = blocks.pack(blocks.Fields(codes, scale, minimum), block_format)
    return np.resize(pool, (*shape[:-1], blocks.row_bytes(shape[-1], block_format)))


def activations(
    rng: Generator, shape: tuple[int, ...], dtype: str, data: str, out_dtype: str
) -> kg.Array:
    """Vectors along the last axis, to be multiplied by `weights` of the same kind."""
    if data == "exact":
        return draw.integers(rng, shape, dtype, -2, 3)
    if data == "positive":
        fitting = FLOATS[out_dtype].largest / (_LARGE * max(shape[-1], 1))
        return draw.uniform(rng, shape, dtype, 0.0, min(_LARGE, fitting))
    if data == "needle":
        return stored(draw.plant(rng, np.zeros(shape), np.array([-2.7, 1.3]), every=1), dtype)
    values = draw.normal(rng, shape, dtype)
    # No infinity: whether it gives NaN depends on how a kernel splits a weight into its fields.
    return draw.plant(rng, values, draw.non_finite(dtype)[:1]) if data == "nan" else values
