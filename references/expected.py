"""What a reference returns: the true value of an output, and how far from it a kernel may be."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given
from kernelgauge.references.formats import FLOATS, Array, wide
from kernelgauge.references.precision import Precision


@dataclass(frozen=True)
class Expected:
    """Made by `rounded` or `exactly`, or directly for the last two fields.

    dtype: the format that the kernel rounds its result into, or None if it does not round.
    signed_zero: the sign of a zero is part of the answer.
    alternative: a second right answer for each element, for an op that leaves a choice open.
    decode: turns the stored output into numbers like `result`, where several encodings are right.
    """

    result: Approx
    dtype: str | None
    signed_zero: bool = False
    alternative: Array | None = None
    decode: Callable[[Array], Array] | None = None

    @property
    def value(self) -> Array:
        return self.result.value

    def bound(self, precision: Precision) -> Array:
        """The arithmetic's error, and then the one rounding into the output's format."""
        error = self.result.error(precision)
        if self.dtype not in FLOATS:
            return error
        output = FLOATS[self.dtype]
        size = np.minimum(np.abs(self.value) + error, output.largest)
        # Just under a power of two, so that an exact one does not get the wider spacing above it.
        spacing = output.spacing(size * (1 - 2.0**-40))
        bound = error + (spacing / 2 if precision.rounding == "nearest" else spacing)
        tiny = FLOATS["f32"].smallest_normal
        if precision.flush_to_zero:
            bound = np.where(np.abs(self.value) - error < tiny, bound + tiny, bound)
        return np.asarray(bound)


# An op's only output, or its outputs and updated operands by name.
Reference = Expected | Mapping[str, Expected]


def rounded(result: Operand, dtype: str) -> Expected:
    """An output that is computed, then rounded once into `dtype`."""
    return Expected(given(result), dtype)


def exactly(values: Array) -> Expected:
    """An output that is only moved or selected, so that any difference is a fault."""
    return Expected(given(wide(values)), None, signed_zero=True)
