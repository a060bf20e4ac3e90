"""One f32 matrix product for each expert that has tokens."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, blocks, f32


@backend.kernel("matmul_moe", dtypes=["f32", "f16", "bf16", *blocks.FORMATS])
@np.errstate(all="ignore")
def matmul_moe(
    a: kg.Array,
    b: kg.Array,
    ids: kg.Array,
    *,
    format: str | None,
    out_dtype: str | None,
    out: kg.Array,
) -> None:
    vectors = np.broadcast_to(f32(b), (*ids.shape, b.shape[2]))
    for expert in np.unique(ids):
        weights = f32(a[expert]) if format is None else blocks.decode(a[expert], format)
        out[ids == expert] = vectors[ids == expert] @ weights.T
