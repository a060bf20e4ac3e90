"""A copy, and a sum into a slice of it."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("acc", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def acc(
    x: kg.Array, y: kg.Array, *, start: tuple[int, ...], step: tuple[int, ...], out: kg.Array
) -> None:
    out[...] = x
    onward = out[tuple(slice(first, None, gap) for first, gap in zip(start, step, strict=True))]
    view = onward[tuple(map(slice, y.shape))]
    view[...] = f32(view) + f32(y)
