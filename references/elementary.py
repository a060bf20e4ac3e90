"""Elementary functions over `Approx`, with the accuracy of each class of `Precision.math`.

The figures are those of CUDA's programming guide and of the WGSL specification. "standard" is
4 ULP, which holds for CUDA's full-precision functions and for the vectorized CPU libraries.
"""

from collections.abc import Callable

import numpy as np

from kernelgauge.references.approx import Approx, Operand, given
from kernelgauge.references.formats import FLOATS, Array
from kernelgauge.references.precision import Precision

_ULP = 2.0**-23  # of f32, relative, at its largest
_LIBRARY = 4 * _ULP

# Vectorized and GPU exponentials return zero for a subnormal result, whatever else they flush.
EXP_UNDERFLOW = FLOATS["f32"].smallest_normal


def exp_accuracy(argument: Array, precision: Precision) -> Array:
    """Relative error. The part in |x| is the rounding of x * log2(e), ahead of an exp2."""
    growth = 1.0 if precision.math == "standard" else 2.0
    return np.asarray(_LIBRARY + precision.step + growth * _ULP * np.abs(argument))


def log_error(value: Array, precision: Precision) -> Array:
    """Absolute error. Approximate logarithms keep no relative accuracy near log(1)."""
    near_one = 0.0 if precision.math == "standard" else 2.0**-21
    return np.asarray((_LIBRARY + precision.step) * np.abs(value) + near_one)


def monotonic(
    function: Callable[[Array], Array],
    operand: Operand,
    own_error: Callable[[Array, Array, Precision], Array | float],
    *,
    domain_start: float = -np.inf,
) -> Approx:
    """A monotonic function of `operand`. `own_error` gets the argument and the value."""
    x = given(operand)
    value = function(x.value)

    def error(precision: Precision) -> Array:
        own = own_error(x.value, value, precision) + precision.underflow
        if not x.is_exact:
            slack = x.error(precision)
            below = function(np.maximum(x.value - slack, domain_start))
            own = own + np.maximum(abs(function(x.value + slack) - value), abs(below - value))
        return np.asarray(own)

    return Approx(value, error)


def exp(operand: Operand) -> Approx:
    def own(x: Array, value: Array, precision: Precision) -> Array:
        return np.where(value > 0, value * exp_accuracy(x, precision), 0.0) + EXP_UNDERFLOW

    return monotonic(np.exp, operand, own)


def log(operand: Operand) -> Approx:
    return monotonic(np.log, operand, lambda _, y, p: log_error(y, p), domain_start=0.0)


def _root_error(_: Array, value: Array, precision: Precision) -> Array:
    # WGSL's sqrt is a 2.5 ULP division by a 2 ULP inverse root.
    ulps = 2.0 if precision.math == "standard" else 4.5
    return np.asarray((ulps * _ULP + precision.step) * value)


def sqrt(operand: Operand) -> Approx:
    return monotonic(np.sqrt, operand, _root_error, domain_start=0.0)


def rsqrt(operand: Operand) -> Approx:
    return monotonic(lambda x: 1 / np.sqrt(x), operand, _root_error, domain_start=0.0)


def tanh(operand: Operand) -> Approx:
    def own(_: Array, value: Array, precision: Precision) -> Array:
        relative = 2.0**-11 if precision.math == "fast" else _LIBRARY
        absolute = 1e-5 if precision.math == "wgsl" else 0.0
        return np.asarray((relative + precision.step) * np.abs(value) + absolute)

    return monotonic(np.tanh, operand, own)


def _periodic(function: Callable[[Array], Array], operand: Operand) -> Approx:
    x = given(operand)
    value = function(x.value)

    def error(precision: Precision) -> Array:
        own = (_LIBRARY + precision.step) * np.abs(value) + precision.underflow
        if precision.math != "standard":
            # These are accurate in absolute terms, after reducing the argument in plain f32.
            floor = 2.0**-21 if precision.math == "fast" else 2.0**-11
            own = own + floor + 2 * _ULP * np.abs(x.value)
        return np.asarray(np.minimum(own + x.error(precision), 2.0))

    return Approx(value, error)


def sin(operand: Operand) -> Approx:
    return _periodic(np.sin, operand)


def cos(operand: Operand) -> Approx:
    return _periodic(np.cos, operand)
