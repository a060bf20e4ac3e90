"""NumPy's and ml_dtypes' own conversions."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend


@backend.kernel("cast", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8"])
@np.errstate(all="ignore")
def cast(x: kg.Array, *, out_dtype: str, out: kg.Array) -> None:
    out[...] = x.astype(kg.DTYPES[out_dtype])
