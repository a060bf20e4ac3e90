"""Conversion between scalar formats."""

import math

import numpy as np

from kernelgauge.references.approx import Approx
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import FLOATS, Array, wide
from kernelgauge.references.precision import Precision

_LEAN = 2.0**-26  # of a spacing: float64 holds that beside an f32


def cast(x: Array, *, out_dtype: str) -> Expected:
    """x in `out_dtype`. Both dtypes are any of f32, f16, bf16, e4m3, e5m2, i32 and u8.

    Into a float format, it rounds to nearest with ties to even, and keeps the sign of zero. An i32
    may be rounded to f32 on the way. Overflow gives inf. In the fp8 formats, overflow and inf may
    give the largest finite value, or else inf in e5m2 and NaN in e4m3.

    Into an integer format it rounds toward zero, and no case has a value that does not fit.
    """
    values = wide(x)
    if out_dtype not in FLOATS:
        return Expected(Approx(np.trunc(values)), None)
    overflow = np.nan if out_dtype == "e4m3" else np.inf
    saturates = out_dtype in ("e4m3", "e5m2")
    number = FLOATS[out_dtype]
    nearest = _nearest(values, out_dtype, number.largest if saturates else overflow)
    other = _nearest(FLOATS["f32"].round(values), out_dtype, overflow)

    # The value is already rounded, so that a tie that goes the wrong way is an error. It leans a
    # little toward x, so that a bound of one spacing reaches x's other neighbour and no further.
    spacing = number.spacing(np.minimum(np.abs(values), number.largest))
    inexact = (nearest != values) & (np.abs(values) < number.largest)
    lean = np.copysign(_LEAN * spacing, values - nearest)
    result = np.where(inexact & (nearest != 0), nearest + lean, nearest)
    other = np.where(other == nearest, result, other)

    def error(precision: Precision) -> Array:
        flushed = precision.flush_to_zero & (np.abs(values) < FLOATS["f32"].smallest_normal)
        spacings = 1.0 if precision.rounding == "any" else math.sqrt(_LEAN)
        return np.where(flushed, np.abs(result), inexact * spacings * spacing)

    return Expected(Approx(result, error), None, signed_zero=True, alternative=other)


def _nearest(values: Array, dtype: str, overflow: float) -> Array:
    result = FLOATS[dtype].round(values)
    return np.where(np.abs(result) > FLOATS[dtype].largest, np.copysign(overflow, values), result)
