"""Geometric sequences, such as RoPE's frequencies and ALiBi's slopes."""

import math

import numpy as np

from kernelgauge.references.approx import Approx
from kernelgauge.references.elementary import exp_accuracy
from kernelgauge.references.formats import Array
from kernelgauge.references.precision import Precision


def geometric(base: float, exponent: Array | float, power: Array) -> Approx:
    """`(base^exponent)^power`, by pow, by exp and log, or by repeated multiplication."""
    logarithm = math.log(base) * exponent * power
    value = np.exp(logarithm)

    def error(precision: Precision) -> Array:
        # Three steps form the logarithm. Or the ratio is rounded, and so is each product with it.
        steps = 3 * np.abs(logarithm) + power
        return np.asarray(value * (exp_accuracy(logarithm, precision) + steps * precision.step))

    return Approx(value, error)
