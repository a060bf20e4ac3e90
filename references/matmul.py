"""Matrix multiplication."""

import numpy as np

from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.sums import product


def matmul(a: Array, b: Array, *, grouped: bool = False, out_dtype: str | None = None) -> Expected:
    """`a [...,M,K] @ b [...,K,N]`, with batch axes that broadcast. Mat-vec is N = 1..8.

    With `grouped`, b has a multiple of a's entries on axis -3, and its entry h is multiplied by
    a's entry `h // ratio`, as query heads share a KV head. The result has a's dtype, or
    `out_dtype`.
    """
    dtype = dtype_name(a.dtype)
    if grouped:
        a = np.repeat(a, b.shape[-3] // a.shape[-3], axis=-3)
    return rounded(product(a, b, tensor_cores=dtype != "f32"), out_dtype or dtype)
