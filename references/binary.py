"""Functions of two elements."""

from collections.abc import Callable

from kernelgauge.references import activations
from kernelgauge.references.approx import Approx, given
from kernelgauge.references.expected import Expected
from kernelgauge.references.formats import Array, dtype_name

GATED = ("swiglu", "geglu", "geglu_tanh")
FUNCTIONS: dict[str, Callable[[Array, Array], Approx]] = {
    "add": lambda a, b: given(a) + b,
    "sub": lambda a, b: given(a) - b,
    "mul": lambda a, b: given(a) * b,
    "div": lambda a, b: given(a) / b,
    "swiglu": lambda a, b: activations.silu(a) * b,
    "geglu": lambda a, b: activations.gelu(a, approximate=False) * b,
    "geglu_tanh": lambda a, b: activations.gelu(a, approximate=True) * b,
}


def binary(a: Array, b: Array, *, function: str) -> Expected:
    """One function of each pair of elements. a and b have one dtype, and broadcast as in NumPy.

    `function` is add, sub, mul, div, swiglu (`silu(a) * b`), geglu (`gelu(a) * b`) or geglu_tanh
    (the same with the approximate GELU). A kernel for some of them raises `kg.Unsupported` for the
    rest. The last three may give 0 or NaN where a is -inf.
    """
    if function not in FUNCTIONS:
        raise ValueError(f"binary's function is one of {', '.join(FUNCTIONS)}: not {function!r}")
    result = FUNCTIONS[function](a, b)
    other = activations.nan_at_minus_infinity(a, result) if function in GATED else None
    return Expected(result, dtype_name(a.dtype), alternative=other)
