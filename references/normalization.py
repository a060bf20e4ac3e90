"""What RMSNorm, LayerNorm and their gradients share: rows brought to unit size."""

from dataclasses import dataclass

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given
from kernelgauge.references.elementary import rsqrt
from kernelgauge.references.formats import FLOATS, Array, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.references.sums import LONGEST_CHAIN, NOISE, total


@dataclass(frozen=True)
class Normalized:
    """rows: x, less its mean if it was centred, times `inverse`. inverse: one for each row."""

    rows: Approx
    inverse: Approx


def mean(terms: Operand) -> Approx:
    """Over the last axis, which is kept."""
    terms = given(terms)
    return total(terms, keepdims=True, as_written=False) / float(terms.value.shape[-1])


def over_rows(terms: Operand) -> Approx:
    """The sum over every axis but the last, as for a parameter's gradient."""
    terms = given(terms)
    return total(terms, tuple(range(terms.value.ndim - 1)))


def lean_of_squares(x: Array, count: int) -> float:
    """The relative error that a sum of `count` squares of values like x's gains from their format.

    The last bits of a short significand's square are not random: an odd square is 1 modulo 8, and
    a narrow spread leaves few distinct values. So the additions' roundings lean one way, each by
    up to a unit of a running sum that averages half of the total.
    """
    if dtype_name(x.dtype) == "f32":
        return 0.0
    return min(count, LONGEST_CHAIN) * FLOATS["f32"].unit / 2


def _mean_of_squares(squares: Approx, x: Array) -> Approx:
    result = mean(squares)
    return result.widened(lambda _: lean_of_squares(x, x.shape[-1]) * result.value)


def by_root_mean_square(x: Array, eps: float) -> Normalized:
    values = given(x)
    inverse = rsqrt(_mean_of_squares(values * values, x) + eps)
    return Normalized(values * inverse, inverse)


def by_deviation(x: Array, eps: float) -> Normalized:
    """The bound admits a variance from two passes or from Welford's updates.

    Both err in proportion to mean / deviation. E[x^2] - E[x]^2 errs by the square of that ratio.
    """
    values = given(x)
    centre = mean(values)
    variance = _mean_of_squares(Approx(np.square(values.value - centre.value)), x)

    def variance_error(precision: Precision) -> Array:
        # A difference rounds relative to itself, which counts twice in its square.
        squaring = 3 * precision.step * variance.value + precision.underflow
        # Welford's running mean wanders by sqrt(n) steps. Each term takes that times twice its own
        # deviation, and the n products have either sign, so sqrt(n) cancels in their mean.
        wander = 2 * NOISE * precision.step * np.abs(centre.value) * np.sqrt(variance.value)
        return np.asarray(squaring + wander)

    size = variance.widened(variance_error) + eps
    root = rsqrt(size)

    def off_centre(precision: Precision) -> Array:
        # Squares about a mean that is off by d gain exactly d^2: the cross terms sum to zero.
        gain = np.square(centre.error(precision)) / size.value
        return np.asarray(root.value * (1 - 1 / np.sqrt(1 + gain)))

    inverse = root.widened(off_centre)
    return Normalized((values - centre) * inverse, inverse)
