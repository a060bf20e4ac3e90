"""Functions of two elements."""

from collections.abc import Callable

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.activations import gelu_gate, sigmoid

_FUNCTIONS: dict[str, Callable[[kg.Array, kg.Array], kg.Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "swiglu": lambda a, b: a * sigmoid(a) * b,
    "geglu": lambda a, b: a * gelu_gate(a, approximate=False) * b,
    "geglu_tanh": lambda a, b: a * gelu_gate(a, approximate=True) * b,
}


@backend.kernel("binary", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def binary(a: kg.Array, b: kg.Array, *, function: str, out: kg.Array) -> None:
    out[...] = _FUNCTIONS[function](f32(a), f32(b))
