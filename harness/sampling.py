"""Verifying a large case on some of its rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from kernelgauge.call import Call, Sample
from kernelgauge.op import Op
from kernelgauge.references.formats import Array

_SAMPLED_ELEMENTS = 1 << 18


def some_of(rng: Generator, length: int, count: int) -> Array:
    """At most `count` sorted positions, which include the first and the last."""
    if length <= max(count, 2):
        return np.arange(length)
    return np.unique([0, length - 1, *rng.integers(0, length, max(count - 2, 0))])


def sample_rows(
    *operands: str, axis: int = 0, output_axis: int | None = None
) -> Callable[[Op[Any], Call, Generator], Sample]:
    """An `Op.sample` for an op whose results along an axis depend on the same entries alone.

    `operands` are the arguments that have that axis. Any that is broadcast along it is kept whole.
    """

    def along(where: int, rows: Array) -> tuple[Any, ...]:
        if where < 0:
            return (..., rows, *[slice(None)] * (-where - 1))
        return (*[slice(None)] * where, rows)

    def sample(op: Op[Any], call: Call, rng: Generator) -> Sample:
        arguments = call.values()
        shape = arguments[operands[0]].shape
        rows = some_of(rng, shape[axis], _SAMPLED_ELEMENTS * shape[axis] // math.prod(shape))
        for name in operands:
            array = arguments[name]
            if array is not None and array.ndim == len(shape) and array.shape[axis] == shape[axis]:
                arguments[name] = array[along(axis, rows)]
        pick = along(axis if output_axis is None else output_axis, rows)
        picks = dict.fromkeys([*call.results, *call.updates], pick)
        return Sample(picks, lambda: op.reference(**arguments))

    return sample
