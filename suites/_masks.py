"""Masks and ALiBi slopes, for softmax and the attention ops."""

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.formats import FLOATS, stored

# What a mask hides. Every additive mask also adds noise to what it leaves visible.
HIDING = (
    "some",  # a third of the keys, at random
    "nothing",
    "lowest",  # a third, with the lowest finite value in place of -inf
    "head",  # the first keys of each row, so that the first tiles and splits are empty
    "tail",  # the last ones, as padding does
    "rows",  # every third row altogether, and a third of the rest
)


def broadcast_shape(form: str, letters: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    """`form` has an axis's letter where it is whole and 1 where it is broadcast: "b1qk", "qk"."""
    sizes = dict(zip(letters, shape, strict=True))
    return tuple(sizes.get(letter, 1) for letter in form)


def mask(rng: Generator, shape: tuple[int, ...], dtype: str, hiding: str) -> kg.Array:
    keys = shape[-1]
    rows = int(np.prod(shape[:-1]))
    key, edge = np.arange(keys), kg.draw.edges(rng, keys, rows)[:, None]
    if hiding in ("head", "tail"):
        visible = key >= edge if hiding == "head" else key <= keys - 1 - edge
    else:
        visible = (rng.random((rows, keys)) > (0 if hiding == "nothing" else 1 / 3)) | (key == edge)
    if hiding == "rows":
        visible[1::3] = False
    if dtype == "bool":
        return np.asarray(visible.reshape(shape))
    hidden = -FLOATS[dtype].largest if hiding == "lowest" else -np.inf
    return stored(np.where(visible, rng.standard_normal((rows, keys)), hidden), dtype).reshape(
        shape
    )


def slopes(rng: Generator, heads: int) -> kg.Array:
    """As far apart as a model's, but in no order, so that a kernel cannot work them out itself."""
    return stored(2.0 ** rng.permutation(np.linspace(-8.3, -1.2, heads + 1)[1:]), "f32")
