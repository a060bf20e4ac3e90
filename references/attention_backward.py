"""The gradients of attention."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kernelgauge.references.approx import Approx, given, where
from kernelgauge.references.attention import by_group, by_head, logits
from kernelgauge.references.elementary import exp
from kernelgauge.references.expected import Expected, Reference, rounded
from kernelgauge.references.formats import FLOATS, Array, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.references.softmax import Distribution
from kernelgauge.references.sums import NOISE, product, scattered, total

_ALL = slice(None)


def attention_backward(
    dy: Array,
    q: Array,
    k: Array,
    v: Array,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: Array | None = None,
) -> Reference:
    """dq, dk and dv for `y = attention(q, k, v, ...)`, given dy `[B,Hq,Lq,Dv]`.

    With probabilities P and `dS = P * (dy @ vᵀ - rowsum(dy * y))`, they are `scale * dS @ k`,
    `scale * dSᵀ @ q` and `Pᵀ @ dy`. The last two are summed over the heads that share a KV head.

    Nothing is saved from the forward pass, so a kernel runs it too. It may round y, P, dS and each
    head's share of dk and dv to the operands' dtype.
    """
    positions = np.arange(q.shape[2]) + k.shape[2] - q.shape[2]
    options = {"causal": causal, "window": window, "mask": mask}
    gradients = Gradients(dy, q, k, v, positions, scale=scale, **options)
    return {"dq": gradients.dq(), "dk": gradients.dk(), "dv": gradients.dv()}


def _transposed(x: Approx) -> Approx:
    return x.rearranged(lambda array: array.swapaxes(-1, -2))


class Gradients:
    """For queries at any positions. Inside, the heads of a GQA group are rows of one matrix."""

    def __init__(
        self, dy: Array, q: Array, k: Array, v: Array, positions: Array, **options: Any
    ) -> None:
        self._dtype, self._scale = dtype_name(q.dtype), float(options["scale"])
        self._heads, groups = q.shape[1], k.shape[1]
        self._ratio = self._heads // groups
        self._dy, self._q = (by_group(given(array), groups) for array in (dy, q))
        self._k, self._v = given(k), given(v)

        scores = by_group(logits(q, k, positions, self._dtype, **options), groups)
        log_sum = Distribution(scores).log_sum
        self._p = exp(scores - where(np.isneginf(log_sum.value), 0.0, log_sum))
        dp = self._product(self._dy, _transposed(self._v))
        self._delta = self._row_term(dp)
        # A whole row shares delta's error, so `dq` and `dk` carry it with its signs.
        self._ds = self._p * (dp - self._delta.value)

    def dq(self) -> Expected:
        spread = np.abs(self._scale * self._p.value @ self._k.value)
        result = self._product(self._ds * self._scale, self._k).widened(
            lambda precision: (
                self._delta.error(precision) * spread
                + _narrowing(self._ds_slack(precision), self._k.value)
            )
        )
        return rounded(by_head(self._leaning(result), self._heads), self._dtype)

    def dk(self, keys: slice = _ALL) -> Expected:
        def slack(precision: Precision) -> Array:
            shifted = abs(self._scale) * self._p.value * self._delta.error(precision)
            return np.asarray(self._ds_slack(precision) + shifted)

        return self._over_rows(self._ds * self._scale, slack, self._q, keys)

    def dv(self, keys: slice = _ALL) -> Expected:
        return self._over_rows(self._p, lambda _: self._rounding(self._p.value), self._dy, keys)

    def _product(self, a: Approx, b: Approx) -> Approx:
        return product(a, b, tensor_cores=self._dtype != "f32")

    def _rounding(self, values: Array) -> Array:
        """The most that rounding to the operands' dtype moves each value, if that is not f32."""
        if self._dtype == "f32":
            return np.zeros_like(values)
        narrow, size = FLOATS[self._dtype], np.abs(values)
        return np.asarray(narrow.unit * size + np.minimum(size, narrow.smallest_subnormal / 2))

    def _leaning(self, result: Approx) -> Approx:
        """Factors of one size and either sign round alike, which scales the whole sum."""
        return result.widened(lambda _: self._rounding(result.value))

    def _row_term(self, dp: Approx) -> Approx:
        """delta, summed as `P * dP` or as `dy * y` with y from a forward pass that rounds."""
        p, dy = self._p.value, self._dy.value
        delta = total(self._p * dp, keepdims=True, as_written=False)
        # P's own error has the same effect in both forms, so the second takes P as exact.
        y = self._product(Approx(p), self._v)
        from_output = total(self._dy * y, keepdims=True, as_written=False)

        def along_rows(slack: Array, factors: Array) -> Array:
            return _narrowing(slack[..., None, :], factors[..., None])[..., 0]

        # The forward pass rounds P, in its numerator and maybe in its denominator, and then y.
        slack = self._rounding(p)
        y_size = np.abs(y.value) + slack @ np.abs(self._v.value)  # as in `_ds_slack`
        narrowing = along_rows(slack, dp.value) + along_rows(self._rounding(y_size), dy)
        narrowing += np.abs(delta.value) * slack.sum(-1, keepdims=True)
        return delta.widened(lambda precision: from_output.error(precision) + narrowing)

    def _ds_slack(self, precision: Precision) -> Array:
        """Of scale * dS, which may come from a rounded P and be rounded before or after scaling."""
        size = np.abs(self._ds.value) + self._p.value * self._delta.error(precision)
        from_p = size * self._rounding(self._p.value) / np.maximum(self._p.value, 1e-300)
        scale = abs(self._scale)
        # What is rounded already holds P's rounding. Among subnormals that can double it, and lift
        # a value that would have gone to zero, erring by its size, past the tie to the next one.
        size = size + from_p
        own = np.maximum(scale * self._rounding(size), self._rounding(scale * size))
        return np.asarray(own + scale * from_p)

    def _over_rows(
        self, weights: Approx, slack: Callable[[Precision], Array], rows: Approx, keys: slice
    ) -> Expected:
        """`weightsᵀ @ rows`, where each weight may be off by its slack."""
        weights = weights[..., keys]
        result = self._product(_transposed(weights), rows).widened(
            lambda precision: _narrowing(slack(precision)[..., keys].swapaxes(-1, -2), rows.value)
        )

        def by_share(left: Array, right: Array) -> Array:
            left, right = (
                x.reshape(*x.shape[:2], self._ratio, -1, x.shape[-1]) for x in (left, right)
            )
            return np.asarray(left.swapaxes(-1, -2) @ right)

        def of_shares(precision: Precision) -> Array:
            moved = by_share(slack(precision)[..., keys], np.abs(rows.value))  # as in `_ds_slack`
            each = self._rounding(np.abs(by_share(weights.value, rows.value)) + moved)
            return np.asarray(np.minimum(each.sum(2), NOISE * np.sqrt(np.square(each).sum(2))))

        if self._ratio > 1 and self._dtype != "f32":
            result = result.widened(of_shares)
        return rounded(self._leaning(result), self._dtype)


def _narrowing(slack: Array, b: Array) -> Array:
    """A bound on `e @ b` for roundings |e| <= slack, which may all lean one way."""
    return scattered(slack, b, np.abs(slack @ b))
