"""Sums and matrix products over `Approx`, bounded for any order of summation.

The textbook bound, n * u * sum|t|, is so loose for long sums that it would excuse real faults.
The bound here is the smaller of it and two statistical parts:

- Noise. Each addition errs by up to u times the running sum, and n such errors grow as sqrt(n).
  The running sum stays near |total| + sqrt(sum t^2), unless the terms are sorted by sign.
- Drift. Errors of one sign add up as n. That happens when terms are equal, when they are too
  small to move the running sum, and on tensor cores, which truncate.
"""

import math
from functools import cache

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given
from kernelgauge.references.formats import FLOATS, Array, wide
from kernelgauge.references.precision import BeyondPrecision, Precision

# An error that is uniform in [-w, w] has a deviation of w / sqrt(3), so this is 6.9 deviations.
NOISE = 4.0

# No f32 accumulator may take more terms than this in a row: a longer sum has to be split.
# Without the limit, the bound of a 2^26-term sum would admit a result with two correct digits.
LONGEST_CHAIN = 1 << 18

_FP8_UNIT = 2.0**-13
_FP8_CHAIN = 128


def _accumulator_unit(precision: Precision, size: Array) -> float:
    if precision.accumulate not in FLOATS:
        return FLOATS["f32"].unit
    accumulator = FLOATS[precision.accumulate]
    if precision.accumulate == "f16" and (size[np.isfinite(size)] > accumulator.largest).any():
        raise BeyondPrecision("a sum can overflow the declared f16 accumulator")
    return accumulator.unit


def _underflow(count: int, precision: Precision) -> float:
    """Each term may underflow on its own."""
    accumulator = FLOATS.get(precision.accumulate, FLOATS["f32"])
    return count * max(precision.underflow, accumulator.smallest_subnormal)


def _quantum(values: Array) -> float:
    """The largest power of two, from 2^-12 to 1, that divides every value; 0 if none does."""
    for part in (values.flat[:32], values):  # most data is ruled out by its first few values
        scaled = part * 4096.0
        if not ((scaled == np.rint(scaled)) & (np.abs(scaled) < 2.0**52)).all():
            return 0.0
    bits = int(np.bitwise_or.reduce(scaled.astype(np.int64), axis=None)) | 4096
    return (bits & -bits) / 4096.0


def total(
    terms: Operand,
    axis: int | tuple[int, ...] = -1,
    *,
    keepdims: bool = False,
    as_written: bool = True,
) -> Approx:
    """A sum along axes, with rounding to nearest.

    Small integers sum exactly in any order, so they get no error. Pass `as_written=False` where
    a correct kernel may scale or shift the terms first, as in a mean.
    """
    x = given(terms)
    value = x.value.sum(axis, keepdims=True)
    count = x.value.size // max(value.size, 1)
    chain = min(count, LONGEST_CHAIN)

    @cache
    def parts() -> tuple[Array, Array, Array, float]:
        magnitude = np.abs(x.value).sum(axis, keepdims=True)
        size = np.abs(value) + np.sqrt(np.square(x.value).sum(axis, keepdims=True))
        off_median = np.abs(x.value - np.median(x.value, axis, keepdims=True))
        return magnitude, size, off_median, _quantum(x.value) if x.is_exact and as_written else 0.0

    def error(precision: Precision) -> Array | float:
        if x.value.size == 0:
            return 0.0
        magnitude, size, off_median, quantum = parts()
        unit = _accumulator_unit(precision, size)
        # Terms that differ by less than the running sum's spacing all round the same way.
        half_spacing = unit * size * chain / count
        alike = off_median <= 4 * half_spacing
        drift = (np.minimum(np.abs(x.value), half_spacing) * alike).sum(axis, keepdims=True)
        own = np.minimum(NOISE * math.sqrt(chain) * unit * size + drift, count * unit * magnitude)
        own = np.where(magnitude * unit <= quantum, 0.0, own + _underflow(count, precision))
        return np.asarray(own + x.error(precision).sum(axis, keepdims=True))

    kept = Approx(value, error)
    return kept if keepdims else kept.rearranged(lambda values: values.squeeze(axis))


def scattered(slack: Array, b: Array, coherent: Array | float) -> Array:
    """A bound on `e @ b` for independent roundings |e| <= slack.

    `coherent` is what they add up to if they all lean one way, as they do for equal values.
    """
    noise = NOISE * np.sqrt(np.square(slack) @ np.square(b))
    return np.asarray(np.minimum(slack @ np.abs(b), noise + coherent))


def product(a: Operand, b: Operand, *, tensor_cores: bool) -> Approx:
    """`a @ b`. With `tensor_cores`, the factors are narrow enough for units that truncate."""
    left, right = given(a), given(b)
    value = left.value @ right.value
    count = left.value.shape[-1]

    @cache
    def parts() -> tuple[Array, Array, float]:
        magnitude = np.abs(left.value) @ np.abs(right.value)
        spread = np.sqrt(np.square(left.value) @ np.square(right.value))
        exact = left.is_exact and right.is_exact
        return magnitude, spread, _quantum(left.value) * _quantum(right.value) if exact else 0.0

    def error(precision: Precision) -> Array:
        magnitude, spread, quantum = parts()
        unit = _accumulator_unit(precision, np.abs(value) + 2 * spread)
        # Splitting each factor in two makes three tensor-core products of every term.
        chain = min(count * (3 if precision.operands == "tf32x3" else 1), LONGEST_CHAIN)
        truncates = tensor_cores or precision.operands != "stored"
        own = unit * _growth(chain, value, spread, truncates)
        own = np.minimum(own, (2 * chain + 2) * unit * magnitude)
        if precision.accumulate in ("fp8", "fp8-fast"):
            unit = _FP8_UNIT
            chain = count if precision.accumulate == "fp8-fast" else min(count, _FP8_CHAIN)
            own = own + unit * _growth(chain, value, spread, truncates=True)
        own = np.where(magnitude * unit <= quantum, 0.0, own + _underflow(count, precision))
        own = own + _operand_rounding(left.value, right.value, value, spread, precision)
        if not left.is_exact:
            own = own + left.error(precision) @ np.abs(right.value)
        if not right.is_exact:
            own = own + np.abs(left.value) @ right.error(precision)
        return np.asarray(own)

    return Approx(value, error)


def _growth(chain: int, value: Array, spread: Array, truncates: bool) -> Array:
    """The error of a dot product, in units of the accumulator's roundoff.

    Terms of one sign can each lose a whole unit of the running sum, which averages half the
    total. A tensor core also truncates the running sum, by up to two units once in every eight
    or more terms, and that leans toward zero whatever the terms' signs.
    """
    noise = NOISE * math.sqrt(chain) * (np.abs(value) + spread)
    return np.asarray(noise + chain * (np.abs(value) / 2 + (spread / 8 if truncates else 0.0)))


def _operand_rounding(
    a: Array, b: Array, value: Array, spread: Array, precision: Precision
) -> Array | float:
    """What it costs to round the factors as `precision.operands` declares."""
    if precision.operands == "stored":
        return 0.0
    if precision.operands == "q8":
        return _activation_rounding(a, b, value)
    narrow = FLOATS[precision.operands.removesuffix("x3")]
    # tf32 may be cut rather than rounded. Split in two, what is lost is the low parts' product
    # and the rounding of each low part: under 2^-20 a factor.
    unit = {"tf32": 2 * narrow.unit, "tf32x3": 2.0**-20}.get(precision.operands, narrow.unit)
    bound: Array | float = 0.0
    for factor, other, axis in ((a, b, -2), (b, a, -1)):
        finite = factor[np.isfinite(factor)]
        if (np.abs(finite) > narrow.largest).any():
            raise BeyondPrecision(f"an operand overflows the declared {precision.operands}")
        if (narrow.round(finite) != finite).any():
            lost = narrow.smallest_subnormal * np.abs(other).sum(axis, keepdims=True)
            bound = bound + unit * (NOISE * spread + np.abs(value)) + lost
    return bound


def _activation_rounding(a: Array, b: Array, value: Array) -> Array:
    """Each run of 32 down a column of b becomes 8-bit integers times one f16 scale."""
    count, half = b.shape[-2], FLOATS["f16"]
    if count == 0:
        return np.zeros_like(value)
    largest = np.maximum.reduceat(np.abs(b), np.arange(0, count, 32), axis=-2)
    if (largest[np.isfinite(largest)] / 127 > half.largest).any():
        raise BeyondPrecision("an activation overflows the f16 scale of the declared q8")
    half_step = np.repeat(largest / 254 + 127 * half.smallest_subnormal, 32, -2)[..., :count, :]
    # The scale's rounding is shared by a run, and values under half a step all go to zero.
    coherent = half.unit * (np.abs(a) @ np.abs(b)) + np.abs(a @ (b * (np.abs(b) < half_step)))
    noise = NOISE * np.sqrt(np.square(a) @ np.square(half_step))
    return wide(np.minimum(noise, np.abs(a) @ half_step) + coherent)
