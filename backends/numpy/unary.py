"""Functions of one element."""

from collections.abc import Callable

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.activations import sigmoid

_FUNCTIONS: dict[str, Callable[[kg.Array], kg.Array]] = {
    "abs": np.abs,
    "neg": np.negative,
    "sgn": np.sign,
    "step": lambda x: np.heaviside(x, 0),
    "relu": lambda x: np.maximum(x, 0),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "silu": lambda x: x * sigmoid(x),
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "hardsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "exp": np.exp,
    "log": np.log,
    "sqrt": np.sqrt,
    "sqr": np.square,
    "sin": np.sin,
    "cos": np.cos,
}


@backend.kernel("unary", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def unary(x: kg.Array, *, function: str, out: kg.Array) -> None:
    out[...] = _FUNCTIONS[function](f32(x))
