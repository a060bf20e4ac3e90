"""Float64 values that carry a bound on the error that a kernel may make in computing them.

A reference is its formula, written over `Approx`. Values are computed at once and only once.
Errors are computed on demand, because they depend on what each kernel declares.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernelgauge.references.formats import Array, wide
from kernelgauge.references.precision import Precision

ErrorBound = Callable[[Precision], Array | float]


class Approx:
    # Makes `array * approx` come here rather than loop over the array.
    __array_ufunc__ = None

    def __init__(self, value: ArrayLike, error: ErrorBound | None = None) -> None:
        self.value = wide(value)
        self._error = error
        self._errors: dict[Precision, Array] = {}

    @property
    def is_exact(self) -> bool:
        return self._error is None

    def error(self, precision: Precision) -> Array:
        """How far a correct kernel's value may lie from `value`, in the same shape.

        It is zero where the value is NaN or infinite: those are right or wrong, never near.
        """
        if self._error is None:
            return np.broadcast_to(0.0, self.value.shape)
        if precision not in self._errors:
            with np.errstate(all="ignore"):
                bound = self._error(precision)
            self._errors[precision] = np.where(np.isfinite(self.value), bound, 0.0)
        return self._errors[precision]

    def widened(self, extra: ErrorBound) -> "Approx":
        """The same value with more error allowed. Write the numerical reason at the call."""
        return Approx(self.value, lambda precision: self.error(precision) + extra(precision))

    def rearranged(self, move: Callable[[Array], Array]) -> "Approx":
        """The result of something that only moves elements: a reshape, a transpose, a gather."""
        if self.is_exact:
            return Approx(move(self.value))
        return Approx(move(self.value), lambda precision: move(self.error(precision)))

    def __getitem__(self, index: Any) -> "Approx":
        return self.rearranged(lambda values: values[index])

    def __neg__(self) -> "Approx":
        return Approx(-self.value, self._error)

    def __abs__(self) -> "Approx":
        return Approx(np.abs(self.value), self._error)

    def __add__(self, other: "Operand") -> "Approx":
        right = given(other)

        # Charged on the terms, not on their sum, so that any grouping of a + b + c is covered.
        def error(precision: Precision) -> Array:
            size = np.abs(self.value) + np.abs(right.value)
            carried = self.error(precision) + right.error(precision)
            return np.asarray(carried + precision.step * size + precision.underflow)

        return Approx(self.value + right.value, error)

    def __mul__(self, other: "Operand") -> "Approx":
        right = given(other)
        value = self.value * right.value

        def error(precision: Precision) -> Array:
            bound = precision.step * np.abs(value) + precision.underflow
            if not self.is_exact:
                bound = bound + self.error(precision) * (abs(right.value) + right.error(precision))
            if not right.is_exact:
                bound = bound + right.error(precision) * np.abs(self.value)
            return np.asarray(bound)

        return Approx(value, error)

    def __truediv__(self, other: "Operand") -> "Approx":
        right = given(other)
        value = self.value / right.value

        def error(precision: Precision) -> Array:
            # Approximate division is good to 2.5 ULP in WGSL and to 2 in CUDA.
            steps = 1.0 if precision.math == "standard" else 2.5
            least = np.maximum(np.abs(right.value) - right.error(precision), 0.0)
            carried = (self.error(precision) + np.abs(value) * right.error(precision)) / least
            return np.asarray(carried + steps * precision.step * abs(value) + precision.underflow)

        return Approx(value, error)

    def __sub__(self, other: "Operand") -> "Approx":
        return self + -given(other)

    def __rsub__(self, other: "Operand") -> "Approx":
        return given(other) - self

    def __rtruediv__(self, other: "Operand") -> "Approx":
        return given(other) / self

    __radd__ = __add__
    __rmul__ = __mul__


Operand = Approx | Array | float


def given(operand: Operand) -> Approx:
    """An input of a formula. An array is exact as stored, unless its subnormals are flushed.

    A Python float is an option or a constant, which a kernel rounds to f32.
    """
    if isinstance(operand, Approx):
        return operand
    value = wide(operand)
    if isinstance(operand, float | int):
        slip = abs(float(np.float32(operand)) - operand)
        return Approx(value, lambda _: slip) if slip else Approx(value)
    size = np.abs(value)
    subnormal = (size < 2.0**-126) & (size > 0)
    if not subnormal.any():
        return Approx(value)
    return Approx(value, lambda precision: size * (subnormal & precision.flush_to_zero))


def where(condition: Array, chosen: Operand, otherwise: Operand) -> Approx:
    first, second = given(chosen), given(otherwise)
    return Approx(
        np.where(condition, first.value, second.value),
        lambda precision: np.where(condition, first.error(precision), second.error(precision)),
    )


def joined(join: Callable[[list[Array]], Array], *parts: Operand) -> Approx:
    """The result of something that only lays several arrays together, such as `np.hstack`."""
    pieces = [given(part) for part in parts]
    return Approx(
        join([piece.value for piece in pieces]),
        lambda precision: join([piece.error(precision) for piece in pieces]),
    )
