"""Row sums."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("rowsum", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"])
@np.errstate(all="ignore")
def rowsum(x: kg.Array, *, out: kg.Array) -> None:
    out[...] = f32(x).sum(-1)
