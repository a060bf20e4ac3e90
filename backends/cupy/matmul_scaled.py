"""The host's side of matmul_scaled.cu."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import matmul_wide
from kernelgauge.backends.cupy.matmul_problem import Plan, Problem

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

NARROW = 64
_LINE_BYTES = 128
# The shift that takes a row to its block of 128.
_BLOCK_SHIFT = 7


def multiply(
    problem: Problem, factor: float, scales: Sequence[cuda.Tensor | None] = (None, None)
) -> None:
    """`scales` are those of the left and the right operand, each with K as its last axis."""
    sides = [
        (each, 0 if each is None or each.shape[0] == rows else _BLOCK_SHIFT)
        for each, rows in zip(scales, (problem.rows, problem.columns), strict=True)
    ]
    in_steps = any(each is not None and each.shape[1] > 1 for each in scales)
    scaling = (*sides, float(factor))
    # The wide kernel takes one scale for each step of 128 columns.
    if matmul_wide.suits(problem) and (not in_steps or sides[1][1] == _BLOCK_SHIFT):
        matmul_wide.multiply(problem, scaling, in_steps=in_steps)
        return
    if problem.columns > NARROW and cuda.properties().capability == 90:
        rows, columns, stages, threads, blocks_wanted = 128, 128, 6, 256, 1
        shape = cuda.instance("kg::WarpgroupTiling", rows, columns, stages)
    else:
        rows, columns, warps = (64, 64, (2, 2)) if problem.columns > 16 else (64, 16, (4, 1))
        stages, threads, blocks_wanted = 4, 128, 3 if columns == 64 else 4
        shape = cuda.instance("kg::Tiling", rows, columns, *warps, stages)
    name = cuda.instance("matmul_scaled", problem.left.dtype, problem.right.dtype, shape, in_steps)
    shared = stages * (rows + columns) * _LINE_BYTES
    problem.run(Plan(_MODULE, name, rows, columns, threads, shared, blocks_wanted), scaling)


def narrow(sums: Any, out: Any) -> None:
    """Rounds a contiguous f32 matrix into an fp8 one."""
    grid = cuda.ceil_div(out.shape[0] * cuda.ceil_div(out.shape[1], 4), 256)
    _MODULE.launch(cuda.instance("narrow_sums", out.dtype), grid, 256, sums, out)
