"""Rotary position embedding."""

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given, joined
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name


def rope(x: Array, cos: Array, sin: Array, *, interleaved: bool) -> Expected:
    """Rotates pairs of x `[B,H,S,D]` by the angles whose f32 tables are `[S,R/2]`.

    The first R of D are rotated and the rest copied. Pairs are `(2d, 2d+1)` if `interleaved`,
    else `(d, d+R/2)`.
    """
    return rounded(rotated(x, cos, sin, interleaved), dtype_name(x.dtype))


def rotated(x: Array, cos: Operand, sin: Operand, interleaved: bool) -> Approx:
    half = given(cos).value.shape[-1]
    first = slice(0, 2 * half, 2) if interleaved else slice(0, half)
    second = slice(1, 2 * half, 2) if interleaved else slice(half, 2 * half)

    def laid_out(parts: list[Array]) -> Array:
        result = np.empty(x.shape)
        result[..., first], result[..., second], result[..., 2 * half :] = parts
        return result

    values = given(x)
    real, imaginary = values[..., first], values[..., second]
    rest = values[..., 2 * half :]
    return joined(laid_out, real * cos - imaginary * sin, real * sin + imaginary * cos, rest)
