"""Seeded input values, and the sizes and positions at which kernels tend to break."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from kernelgauge.references.formats import DTYPES, FLOATS, Array, stored

FLOAT_DTYPES = ("f32", "f16", "bf16")

_TILES = (8, 16, 32, 64, 128, 256)
# 1, and T-1, T, T+1, 1.5T and three tiles, for each likely tile or unroll size T.
TAILS = tuple(sorted({1, *(n for t in _TILES for n in (t - 1, t, t + 1, t + t // 2, 3 * t))}))
# Either side of the most blocks that a grid's second or third dimension can have.
GRID_EDGES = (65535, 65536, 65537)

# A large array repeats this many drawn values, which makes it as quick to draw as to copy. The
# count is prime, so that no two rows, heads or batches are alike.
_POOL = 1_048_573


def _filled(draw: Callable[[int], Array], shape: Sequence[int], dtype: str) -> Array:
    count = math.prod(shape)
    values = stored(draw(min(count, _POOL)), dtype)
    return (np.resize(values, count) if count > _POOL else values).reshape(shape)


def normal(
    rng: Generator, shape: Sequence[int], dtype: str, *, spread: float = 1.0, mean: float = 0.0
) -> Array:
    return _filled(lambda n: rng.standard_normal(n, np.float32) * spread + mean, shape, dtype)


def uniform(rng: Generator, shape: Sequence[int], dtype: str, low: float, high: float) -> Array:
    return _filled(lambda n: rng.uniform(low, high, n), shape, dtype)


def integers(rng: Generator, shape: Sequence[int], dtype: str, low: int, high: int) -> Array:
    """Whole numbers from `low` to `high`, both included."""
    return _filled(lambda n: rng.integers(low, high + 1, n), shape, dtype)


def signs(rng: Generator, shape: Sequence[int]) -> Array:
    return rng.integers(0, 2, shape) * 2.0 - 1.0


def edges(rng: Generator, length: int, count: int) -> Array:
    """`count` positions for needles: last, first, then each side of likely tile and split edges.

    The edges nearest the end come first, since tails break most, and the rest in random order.
    """
    tiles = [1 << power for power in range(1, 17)]
    last_edges = [(length - 1) // tile * tile for tile in tiles]
    splits = [length * part // parts for parts in (2, 3, 4, 8) for part in range(1, parts)]
    inner = [*tiles, *splits, *(3 * tile for tile in tiles)]
    ordered = [*rng.permutation(last_edges), *rng.permutation(inner)]
    sides = [length - 1, 0, *(edge + side for edge in ordered for side in (0, -1))]
    return np.resize([at for at in dict.fromkeys(sides) if 0 <= at < length] or [0], count)


def finite_specials(dtype: str) -> Array:
    """Both signs of zero, of the smallest and largest subnormal, and of the normal range's ends."""
    number = FLOATS[dtype]
    tiny, least = number.smallest_subnormal, number.smallest_normal
    sizes = np.array([0.0, tiny, least - tiny, least, number.largest])
    return stored(np.concatenate([sizes, -sizes]), dtype)


def non_finite(dtype: str) -> Array:
    """NaN, and both infinities if the format has them."""
    return np.array([np.nan] if dtype == "e4m3" else [np.nan, np.inf, -np.inf], DTYPES[dtype])


def plant(rng: Generator, values: Array, planted: Array, *, every: int = 2) -> Array:
    """A copy of `values` with one of `planted` at an edge of one row in `every`.

    The other rows stay clean, to show a special value that leaks out of its own row.
    """
    result = np.array(values, order="C")
    if result.size:
        rows = result.reshape(-1, result.shape[-1])[::every]
        chosen = np.resize(rng.permutation(planted), len(rows))
        rows[np.arange(len(rows)), edges(rng, rows.shape[1], len(rows))] = chosen
    return result
