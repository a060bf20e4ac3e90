"""Functions of one element."""

from collections.abc import Callable

import numpy as np

from kernelgauge.references import activations, elementary
from kernelgauge.references.approx import Approx, given, where
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, dtype_name, wide


def _sign(x: Array) -> Approx:
    operand = given(x)
    # Only a subnormal that may be flushed has an error, and then its sign may be 0.
    return Approx(np.sign(operand.value), lambda precision: np.sign(operand.error(precision)))


def _elu(x: Array) -> Approx:
    # The bound is that of `exp(x) - 1`, which cancels near 0: WGSL and Triton have no expm1.
    return where(x > 0, x, Approx(np.expm1(x), (elementary.exp(np.minimum(x, 0)) - 1).error))


FUNCTIONS: dict[str, Callable[[Array], Approx]] = {
    "abs": lambda x: abs(given(x)),
    "neg": lambda x: -given(x),
    "sgn": _sign,
    "step": lambda x: where(x <= 0, 0.0, _sign(x)),
    "relu": lambda x: where(x <= 0, 0.0, x),
    "elu": _elu,
    "sigmoid": activations.sigmoid,
    "tanh": elementary.tanh,
    "silu": activations.silu,
    "hardswish": activations.hardswish,
    "hardsigmoid": activations.hardsigmoid,
    "exp": elementary.exp,
    "log": elementary.log,
    "sqrt": elementary.sqrt,
    "sqr": lambda x: given(x) * x,
    "sin": elementary.sin,
    "cos": elementary.cos,
}


def unary(x: Array, *, function: str) -> Expected:
    """One function of each element.

    `function` is abs, neg, sgn, step (1 where x > 0), relu, elu (alpha 1), sigmoid, tanh, silu,
    hardswish, hardsigmoid (`clip(x/6 + 1/2, 0, 1)`), exp, log, sqrt, sqr, sin or cos. A kernel
    for some of them raises `kg.Unsupported` for the rest.

    sgn, step, relu and hardsigmoid compare x, so they may give 0 or NaN for NaN. silu and
    hardswish may give 0 or NaN at -inf.
    """
    if function not in FUNCTIONS:
        raise ValueError(f"unary's function is one of {', '.join(FUNCTIONS)}: not {function!r}")
    values = wide(x)
    result, other = FUNCTIONS[function](values), None
    if function in ("sgn", "step", "relu", "hardsigmoid"):
        other = np.where(np.isnan(values), 0.0, result.value)
    elif function in ("silu", "hardswish"):
        other = activations.nan_at_minus_infinity(values, result)
    return Expected(result, dtype_name(x.dtype), alternative=other)
