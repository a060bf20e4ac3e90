"""One step of the AdamW optimizer."""

import math

import numpy as np

from kernelgauge.references.approx import Approx, given
from kernelgauge.references.elementary import exp_accuracy, sqrt
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.precision import Precision


def adamw(
    param: Array,
    grad: Array,
    m: Array,
    v: Array,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> dict[str, Expected]:
    """Updates `param` and the moments `m` and `v` in place, and returns nothing.

    `m = beta1*m + (1-beta1)*grad` and `v = beta2*v + (1-beta2)*grad^2`. With those, before they
    are rounded, `param = param*(1 - lr*weight_decay) - lr*mh / (sqrt(vh) + eps)`, where
    `mh = m / (1 - beta1^step)` and `vh = v / (1 - beta2^step)`. `step` counts from 1. The four
    arrays have one shape and dtype, and each has its own strides.
    """
    gradient = given(grad)
    first, second = _average(m, gradient, beta1), _average(v, gradient * gradient, beta2)
    denominator = sqrt(second) / sqrt(_correction(beta2, step)) + eps
    update = first / denominator * (lr / _correction(beta1, step))
    decayed = given(param) * (1.0 - given(lr) * weight_decay)
    results = {"param": decayed - update, "m": first, "v": second}
    return {name: rounded(value, dtype_name(param.dtype)) for name, value in results.items()}


def _average(old: Array, new: Approx, beta: float) -> Approx:
    kept, rate = given(old), given(beta)
    # 1 - beta has beta's rounding to f32, but its own is relative to the small difference.
    rest = Approx(1 - beta, lambda p: rate.error(p) + p.step * (1 - beta))
    # As `old + (new - old) * rest`, the old value is rounded at its full size whatever beta is.
    return (kept * rate + new * rest).widened(lambda p: p.step * np.abs(kept.value))


def _correction(beta: float, step: int) -> Approx:
    """`1 - beta^step`, which a kernel may compute in f32, cancellation and all."""
    power = beta**step

    def error(precision: Precision) -> Array:
        base = step * given(beta).error(precision) / beta
        own = exp_accuracy(np.asarray(step * math.log(beta)), precision)
        return np.asarray(power * (base + own) + precision.step * (1 - power))

    return Approx(1 - power, error)
