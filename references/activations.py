"""Activation functions over `Approx`. Most are `x * gate(x)`, with a gate that runs from 0 to 1."""

import math

import numpy as np
from scipy.special import expit, ndtr

from kernelgauge.references.approx import Approx
from kernelgauge.references.elementary import EXP_UNDERFLOW, exp_accuracy
from kernelgauge.references.formats import Array, wide
from kernelgauge.references.precision import Precision

_ROOT_2_OVER_PI = math.sqrt(2 / math.pi)
_CUBIC = 0.044715

# Past these a gate is 0 or 1 in f32, in any form, so its error does not grow with x any further.
_GELU_SATURATES = 10.0
_SIGMOID_SATURATES = 104.0
_HARD_SATURATES = 4.0

# What `(1 + tanh) / 2` gains from a tanh that is good to 2^-11 (CUDA's fast one) or 1e-5 (WGSL's).
_ROUGH_TANH = {"standard": 0.0, "fast": 2.0**-12, "wgsl": 0.5e-5}


def _gated(x: Array, gate: Approx, saturates: float) -> Approx:
    value = np.where(gate.value == 0, 0.0, x * gate.value)  # the limit at -inf too

    def error(precision: Precision) -> Array:
        carried = np.minimum(np.abs(x), saturates) * gate.error(precision)
        # Two products, since a constant factor of the gate may be applied to x first.
        return np.asarray(carried + precision.step * np.abs(value) + 2 * precision.underflow)

    return Approx(value, error)


def nan_at_minus_infinity(x: Array, result: Approx) -> Array:
    """The other right answer for a gated function: its limit at -inf is 0, but -inf * 0 is NaN."""
    return np.where(wide(x) == -np.inf, np.nan, result.value)


def sigmoid(x: Array) -> Approx:
    x = wide(x)
    value = expit(x)

    def error(precision: Precision) -> Array:
        exponential = exp_accuracy(np.minimum(np.abs(x), _SIGMOID_SATURATES), precision)
        # One step for the sum and 2.5 for the division. `exp(x) / (1 + exp(x))` has the same error.
        relative = (1 - value) * exponential + 3.5 * precision.step
        by_tanh = _ROUGH_TANH["fast"] if precision.math == "fast" else 0.0
        return np.asarray(value * relative + by_tanh + EXP_UNDERFLOW + precision.underflow)

    return Approx(value, error)


def silu(x: Array) -> Approx:
    return _gated(wide(x), sigmoid(x), _SIGMOID_SATURATES)


def hardsigmoid(x: Array) -> Approx:
    # A sum and a product, of terms no larger than 1 wherever the result is not clipped.
    return Approx(np.clip(wide(x) / 6 + 0.5, 0.0, 1.0), lambda precision: 2 * precision.step)


def hardswish(x: Array) -> Approx:
    return _gated(wide(x), hardsigmoid(x), _HARD_SATURATES)


def _gelu_gate(x: Array, approximate: bool) -> Approx:
    """The error is absolute, because the usual `(1 + erf) / 2` and `(1 + tanh) / 2` cancel.

    2^-21 is half of: 4 ULP of the function at 1, and as much again for a short polynomial in its
    place, such as Abramowitz and Stegun's 7.1.26. It also covers the sigmoid form. One step is for
    the sum, and one for four on the argument, as `x * gate'(x)` stays under 1/4.
    """
    value = expit(2 * _ROOT_2_OVER_PI * (x + _CUBIC * x * x * x)) if approximate else ndtr(x)

    def error(precision: Precision) -> float:
        return 2.0**-21 + 2 * precision.step + (_ROUGH_TANH[precision.math] if approximate else 0.0)

    return Approx(value, error)


def gelu(x: Array, approximate: bool) -> Approx:
    x = wide(x)
    return _gated(x, _gelu_gate(x, approximate), _GELU_SATURATES)


def gelu_slope(x: Array, approximate: bool) -> Approx:
    """The derivative, `gate(x) + x * gate'(x)`."""
    x = np.clip(wide(x), -40.0, 40.0)  # from here on it is 0 or 1 in float64 too
    gate = _gelu_gate(x, approximate)
    if approximate:
        inner_slope = 2 * _ROOT_2_OVER_PI * (1 + 3 * _CUBIC * x * x)
        density = gate.value * _gelu_gate(-x, approximate).value * inner_slope
    else:
        density = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)

    def error(precision: Precision) -> Array:
        # Up to four products and a sum follow the exponential or the tanh.
        own = np.abs(x * density) * (exp_accuracy(x * x, precision) + 5 * precision.step)
        if not approximate:
            return np.asarray(own)
        # `1 - tanh^2` cancels as the gate does, and is then multiplied by a cubic.
        near = np.minimum(np.abs(x), _GELU_SATURATES)
        cubic = near * 2 * _ROOT_2_OVER_PI * (1 + 3 * _CUBIC * near * near)
        return np.asarray(own + cubic * gate.error(precision))

    return gate + Approx(x * density, error)
