"""Softmax, and the distribution that attention and cross-entropy share with it."""

import math
from functools import cache

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given
from kernelgauge.references.elementary import EXP_UNDERFLOW, exp_accuracy, log_error
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.references.sums import total

# Logits this uncertain (all of a row near the lowest finite value) say nothing of the weights.
# The limit keeps their bound finite; callers cut it down to the range of the result.
_HOPELESS = 50.0


def softmax(
    x: Array, *, scale: float, mask: Array | None = None, alibi: Array | None = None
) -> Expected:
    """Softmax of `x * scale + mask` over the last axis.

    `mask` is additive and broadcasts to x. With `alibi` (f32 `[H]`), x is `[B,H,R,C]` and
    `alibi[h] * (j - (i + C - R))` is added too. A row of only -inf is zero. A NaN or +inf makes
    its row NaN.
    """
    logits = given(x) * scale
    if alibi is not None:
        rows, columns = x.shape[-2:]
        logits = logits + alibi_bias(alibi, np.arange(rows) + columns - rows, columns)
    if mask is not None:
        logits = logits + mask
    return rounded(Distribution(logits).probabilities, dtype_name(x.dtype))


def alibi_bias(slopes: Array, positions: Array, keys: int) -> Approx:
    """`slopes[h] * (j - positions[i])`, as `[H, queries, keys]`."""
    return given(slopes[:, None, None]) * (np.arange(keys) - positions[:, None])


class Distribution:
    """`exp(logits)` normalized over the last axis, by one pass, several, or online rescaling.

    weights: the probabilities, with each one's own error but not that of their shared divisor.
    divisor: ones, with the relative error of summing the exponentials and dividing by the sum.
    probabilities: the two together.
    log_sum: the logarithm of the sum of the exponentials, with the last axis kept.
    """

    def __init__(self, logits: Operand) -> None:
        z = given(logits)
        top = z.value.max(-1, keepdims=True, initial=-np.inf)
        empty = top == -np.inf
        top = np.where(empty, 0.0, top)
        shifted = z.value - top
        exponentials = np.exp(shifted)
        summed = total(Approx(exponentials), keepdims=True, as_written=False)
        denominator = np.where(empty, 1.0, summed.value)
        p = exponentials / denominator

        @cache
        def slips(precision: Precision) -> tuple[Array, Array]:
            """What each probability can gain from its logit's error, and from its exponential's.

            The second has the subtraction, done after any scaling by log2(e) and so charged on
            both terms, and the noise of up to one online rescaling for each element.
            """
            rescaling = 2 * precision.step * math.sqrt(p.shape[-1])
            own = precision.step * (np.abs(z.value) + np.abs(top)) + rescaling
            own = own + exp_accuracy(shifted, precision)
            inherited = np.minimum(z.error(precision), _HOPELESS)
            return p * np.expm1(inherited), p * np.expm1(np.minimum(own, _HOPELESS))

        def weight_error(precision: Precision) -> Array:
            inherited, own = slips(precision)
            # A logit's error moves the numerator and the denominator alike, so that part cancels.
            others = inherited.sum(-1, keepdims=True) - inherited + own.sum(-1, keepdims=True)
            underflow = (EXP_UNDERFLOW + precision.underflow) * np.isfinite(z.value)
            return np.asarray(inherited * (1 - p) + own + p * others + underflow)

        def divisor_error(precision: Precision) -> Array:
            # Three steps cover a 2.5 ULP division, or a reciprocal and a product.
            return np.asarray(summed.error(precision) / denominator + 3 * precision.step)

        def probability_error(precision: Precision) -> Array:
            bound = self.weights.error(precision) + p * self.divisor.error(precision)
            return np.asarray(np.minimum(bound, 1.0))

        def log_sum_error(precision: Precision) -> Array:
            inherited, own = slips(precision)
            relative = (inherited + own).sum(-1, keepdims=True) + self.divisor.error(precision)
            logarithm = np.log(denominator)
            # Four steps on the largest logit: scaling by log2(e) and back, twice if it was split.
            adding = 4 * precision.step * (np.abs(top) + logarithm)
            return np.asarray(np.log1p(relative) + log_error(logarithm, precision) + adding)

        self.weights = Approx(p, weight_error)
        self.divisor = Approx(np.ones_like(top), divisor_error)
        self.probabilities = Approx(p, probability_error)
        self.log_sum = Approx(top + np.log(summed.value), log_sum_error)
