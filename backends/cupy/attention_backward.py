"""The gradients of attention: the forward pass, each query's terms, and then a pass for each side.

attention_backward.cuh is the device's side.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.attention_plans import attend, has_mma
from kernelgauge.backends.cupy.attention_problem import Plan, Problem, Scoring, stored

_MMA = cuda.Module(Path(__file__).with_name("attention_backward_mma.cu"))
_FMA = cuda.Module(Path(__file__).with_name("attention_backward_fma.cu"))

_TILE = 64
_DEPTHS = (64, 128, 256)
_TERMS_BLOCK, _TERMS_TEAM = 256, 8


@backend.kernel(
    "attention_backward", dtypes=["f32", "f16", "bf16"], precision=kg.Precision(math="fast")
)
def attention_backward(
    dy: Any,
    q: Any,
    k: Any,
    v: Any,
    *,
    scale: float,
    causal: bool = False,
    window: int | None = None,
    mask: Any = None,
    out: tuple[Any, Any, Any],
) -> None:
    dy, q, k, v, dq, dk, dv = map(cuda.tensor, (dy, q, k, v, *out))
    scoring = Scoring(scale=scale, causal=causal, window=window, mask=mask)
    y, lse = cuda.tensor(cuda.empty(dy.shape, dy.dtype)), cuda.empty(dy.shape[:3])
    forward = Problem(q=q, k=k, v=v, out=y, lse=lse, scoring=scoring)
    attend(forward)
    terms = _row_terms(dy, y, lse)

    for own, other, gradients in (((k, v), (q, dy), (dk, dv)), ((q, dy), (k, v), (dq, None))):
        plan = _plan((*own, *other), owns_keys=own[0] is k)
        batch, heads, rows, _ = own[0].shape
        columns = max(gradient.shape[3] for gradient in gradients if gradient is not None)
        grid = (
            batch * heads * cuda.ceil_div(rows, plan.rows),
            cuda.ceil_div(columns, plan.columns),
        )
        arrays = map(stored, (*own, *other, *gradients))
        members = (*arrays, terms, scoring.members(), np.int32(forward.ratio))
        plan.module.launch(plan.name, grid, plan.threads, members, shared=plan.shared)


def _row_terms(dy: cuda.Tensor, y: cuda.Tensor, lse: Any) -> cuda.Tensor:
    """A `Tensor<RowTerms>`, whose strides count pairs of floats."""
    batch, heads, queries, _ = y.shape
    padded = cuda.ceil_div(queries, _TILE) * _TILE
    shape = (batch, heads, padded)
    terms = cuda.tensor(cuda.empty((*shape, 2))).strided(shape, (heads * padded, padded, 1))
    blocks = math.prod(shape) * _TERMS_TEAM // _TERMS_BLOCK
    _FMA.launch(cuda.instance("row_terms", y.dtype), blocks, _TERMS_BLOCK, dy, y, lse, terms)
    return terms


def _plan(operands: tuple[cuda.Tensor, ...], *, owns_keys: bool) -> Plan:
    dtype, size = operands[0].dtype, max(operand.shape[3] for operand in operands)
    if has_mma(dtype) and all(operand.is_aligned() for operand in operands):
        for depth in _DEPTHS:
            shared = _TILE * (6 * (2 * depth + 16) + 16)
            if size <= depth and shared <= cuda.properties().shared_bytes:
                name = cuda.instance("backward_mma", dtype, depth, owns_keys)
                return Plan(_MMA, name, _TILE, min(depth, 128), 128, shared)
    return Plan(_FMA, cuda.instance("backward_fma", owns_keys), _TILE, _TILE, 256, 0)
