"""Scalar number formats: their names, their spacing, and rounding into them."""

from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "i32": np.dtype(np.int32),
    "u8": np.dtype(np.uint8),
    "bool": np.dtype(np.bool_),
}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# These reach a kernel as u8 arrays.
BLOCK_FORMATS = ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl", "nvfp4", "mxfp4")


@dataclass(frozen=True)
class FloatFormat:
    bits: int  # of the significand, the hidden one included
    min_exponent: int  # of the smallest normal number
    largest: float

    @property
    def unit(self) -> float:
        """The unit roundoff: the largest relative error of rounding to nearest."""
        return 2.0**-self.bits

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    @property
    def smallest_subnormal(self) -> float:
        return 2.0 ** (self.min_exponent - self.bits + 1)

    @property
    def past_largest(self) -> float:
        """The value that would follow `largest` if the format went on."""
        return self.largest + float(self.spacing(self.largest))

    def spacing(self, values: ArrayLike) -> Array:
        """The distance between the format's two numbers around each value: one ULP."""
        size = np.maximum(np.abs(np.asarray(values, np.float64)), self.smallest_normal)
        return np.asarray(np.ldexp(1.0, np.frexp(size)[1] - self.bits))

    def round(self, values: Array) -> Array:
        """To nearest, ties to even, in one step from float64 and with no largest value."""
        spacing = self.spacing(values)
        return np.asarray(np.rint(values / spacing) * spacing)


FLOATS = {
    "f32": FloatFormat(24, -126, (2 - 2.0**-23) * 2.0**127),
    "tf32": FloatFormat(11, -126, (2 - 2.0**-10) * 2.0**127),
    "f16": FloatFormat(11, -14, 65504.0),
    "bf16": FloatFormat(8, -126, (2 - 2.0**-7) * 2.0**127),
    "e4m3": FloatFormat(4, -6, 448.0),
    "e5m2": FloatFormat(3, -14, 57344.0),
}


def dtype_name(dtype: DTypeLike) -> str:
    """The short name of a NumPy dtype, or NumPy's own for one that no op uses."""
    resolved = np.dtype(dtype)
    return _NAMES.get(resolved) or resolved.name


def wide(values: ArrayLike) -> Array:
    """The values as stored, in float64."""
    with np.errstate(invalid="ignore"):  # widening a signalling NaN raises the flag
        return np.asarray(values).astype(np.float64, copy=False)


def stored(values: ArrayLike, dtype: str) -> Array:
    """The values in a dtype. Finite values stay finite: they saturate."""
    array = np.asarray(values)
    if dtype in FLOATS and array.dtype != DTYPES[dtype]:
        if array.dtype not in (np.float32, np.float64):
            array = wide(array)
        largest = FLOATS[dtype].largest
        array = np.where(np.isinf(array), array, np.clip(array, -largest, largest))
    return array.astype(DTYPES[dtype], copy=False)
