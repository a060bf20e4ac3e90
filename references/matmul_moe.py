"""The matrix products of a mixture of experts."""

import numpy as np

from kernelgauge.references.approx import Approx, joined
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.matmul_quant import block_product
from kernelgauge.references.sums import product


def matmul_moe(
    a: Array, b: Array, ids: Array, *, format: str | None = None, out_dtype: str | None = None
) -> Expected:
    """`out[t, u] = a[ids[t, u]] @ b[t, u]`: each of T tokens goes through U of E experts.

    a is `[E,M,K]` in f16 or bf16, or with `format`, blocks as in `matmul_quant`. b is `[T,U,K]`,
    or `[T,1,K]` if a token's experts share their input. ids is i32 `[T,U]`, and no token names an
    expert twice. An expert may get no token, and its weights may then hold anything. The result is
    `[T,U,M]` in b's dtype, or `out_dtype`.
    """
    vectors = np.broadcast_to(b, (*ids.shape, b.shape[2]))

    def through(expert: int) -> Approx:
        columns = vectors[ids == expert].T
        if format is not None:
            return block_product(a[expert], columns, format)
        return product(a[expert], columns, tensor_cores=dtype_name(b.dtype) != "f32")

    # The products come sorted by expert.
    places = np.argsort(np.argsort(ids, axis=None, kind="stable")).reshape(ids.shape)
    parts = [Approx(np.zeros((a.shape[1], 0))), *map(through, np.unique(ids))]
    result = joined(lambda pieces: np.hstack(pieces).T[places], *parts)
    return rounded(result, out_dtype or dtype_name(b.dtype))
