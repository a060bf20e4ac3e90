"""`numpy.pad`."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend


@backend.kernel("pad_reflect_1d", dtypes=["f32", "f16", "bf16"])
def pad_reflect_1d(x: kg.Array, *, left: int, right: int, out: kg.Array) -> None:
    out[...] = np.pad(x, [*[(0, 0)] * (x.ndim - 1), (left, right)], mode="reflect")
