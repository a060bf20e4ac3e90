"""Matrix multiplication of block-scaled FP4 operands."""

import math

from kernelgauge.references import fp4
from kernelgauge.references.approx import Approx
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array
from kernelgauge.references.sums import product


def matmul_fp4(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    *,
    format: str,
    alpha: float,
    out_dtype: str,
    swizzled: bool = False,
    swap_ab: bool | None = None,
) -> Expected:
    """`alpha * a @ b.T`, for M tokens `a [M,K]` and weights `b [N,K]`, both in FP4.

    a and b are u8 `[rows,K/2]` with a last stride of 1: byte j holds e2m1 element 2j in its low
    nibble and 2j + 1 in its high one. The scales are u8 `[rows,K/16]` holding e4m3 for the
    `format` nvfp4, and `[rows,K/32]` holding `2^(byte - 127)` for mxfp4. With `swizzled`, each is
    one axis in the 128x4 layout, and its padding may hold anything. `alpha` undoes the tensors'
    global scales.

    `swap_ab` does not change the result. True makes a kernel that has both operand orders compute
    `(b @ a.T).T`, which suits small M, and False forbids that.

    Hopper has no FP4 units, so the bundled CUDA kernel decodes FP4 to bf16, which its tensor cores
    take and which holds every scaled value exactly.
    """

    def decoded(data: Array, scales: Array) -> Array:
        if swizzled:
            scales = scales[fp4.swizzled_places(len(data), 2 * data.shape[1] // fp4.RUN[format])]
        return fp4.decode(data, scales, format)

    # FP4 products often sum exactly, but not in a kernel that first folds alpha into a scale,
    # unless alpha is a power of two. An operand that carries an error rules exactness out.
    left = Approx(decoded(a, a_scale), None if math.frexp(alpha)[0] == 0.5 else lambda _: 0.0)
    sums = product(left, decoded(b, b_scale).T, tensor_cores=True)
    return rounded(sums * alpha, out_dtype)
