"""ADD, SUB, MUL, DIV and GLU. Only the first four broadcast, and only their second operand."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.gelu import THROUGH_F16
from kernelgauge.backends.ggml.graph import Graph

_GATED = {"swiglu": "swiglu_split", "geglu": "geglu_erf_split", "geglu_tanh": "geglu_split"}


def _precision(function: str) -> kg.Precision:
    return THROUGH_F16 if function == "geglu_tanh" else kg.Precision()


@backend.kernel("binary", dtypes=tensors.FLOATS, precision=_precision)
def binary(a: kg.Array, b: kg.Array, *, function: str, out: kg.Array) -> None:
    with Graph() as graph:
        left, right = graph.tensor(np.broadcast_to(a, out.shape)), graph.tensor(b)
        tensors.require_dense_rows(a=left)
        if function in _GATED:
            tensors.require(kg.dtype_name(a.dtype) != "bf16", "has no GLU for bf16")
            tensors.require(a.shape == b.shape, "asserts that a GLU's operands have one shape")
            tensors.require_even_rows(a=left, b=right)
        if out.size:  # ggml asserts that it need not repeat b into an empty shape
            graph.compute(graph.apply(_GATED.get(function, function), left, right), out)
