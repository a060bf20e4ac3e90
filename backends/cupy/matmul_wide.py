"""The host's side of matmul_wide.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy.matmul_problem import LONGEST_SPLIT, Problem

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_ROWS, _COLUMNS, _THREADS = 128, 256, 256
# Four stages, each warp's share of the results, and the scales of the rows and the columns.
_SHARED_BYTES = 4 * (_ROWS + _COLUMNS) * 128 + 4 * (_ROWS * 64 + _ROWS + _COLUMNS)
# The shares in which a step's copies are started: 1, 2 or 4, and for fp8 1 or 2.
_COPY_PARTS = 4
_FP8_COPY_PARTS = 2

_UNSCALED = ((None, 0), (None, 0), 1.0)


def suits(problem: Problem) -> bool:
    """Whether the kernel can take the product, and its tiles fill the GPU with no split of K."""
    device = cuda.properties()
    return (
        device.capability == 90
        and problem.columns > _COLUMNS // 2
        and problem.tiles(_ROWS, _COLUMNS) > device.multiprocessors // 2
        and 0 < problem.depth <= LONGEST_SPLIT
        and all(
            operand.is_aligned() and 0 <= operand.strides[2] * operand.itemsize < 1 << 32
            for operand in (problem.left, problem.right)
        )
    )


def multiply(
    problem: Problem, scaling: tuple[Any, ...] = _UNSCALED, *, in_steps: bool = False
) -> None:
    """`scaling` is a `kg::Scaling`, and `in_steps` says that it changes along K."""
    parts = _FP8_COPY_PARTS if problem.left.itemsize == 1 else _COPY_PARTS
    name = cuda.instance("matmul_wide", problem.left.dtype, problem.right.dtype, in_steps, parts)
    tiles = problem.tiles(_ROWS, _COLUMNS)
    grid = min(tiles, cuda.properties().multiprocessors)
    operands = problem.operands(problem.depth)
    _MODULE.launch(
        name, grid, _THREADS, operands, problem.out, scaling, tiles, shared=_SHARED_BYTES
    )
