"""With a short side, FP4 is decoded in registers. Otherwise once, for a tiled bf16 product."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, blocks, matmul_scaled
from kernelgauge.backends.cupy.matmul_problem import Problem

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_SHORT = 32
_TILE_ROWS, _TURN_DEPTH, _MOST_WARPS = 32, 256, 16

# Pairs, scales, and whether those are swizzled.
_Fp4Matrix = tuple[cuda.Tensor, cuda.Tensor, bool]


@backend.kernel("matmul_fp4", dtypes=["nvfp4", "mxfp4"])
def matmul_fp4(
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    *,
    format: str,
    alpha: float,
    out_dtype: str,
    swizzled: bool = False,
    swap_ab: bool | None = None,
    out: Any,
) -> None:
    cuda.require(80, "bf16 mma")
    if out.size == 0:
        return
    left = cuda.tensor(a), cuda.tensor(a_scale), swizzled
    right = cuda.tensor(b), cuda.tensor(b_scale), swizzled
    result = cuda.tensor(out)
    if swap_ab is None:
        swap_ab = out.shape[0] < min(out.shape[1], matmul_scaled.NARROW + 1)
    if swap_ab:
        left, right, result = right, left, result.transposed()
    if min(out.shape) <= _SHORT:
        _in_registers(left, right, format, alpha, result)
    else:
        problem = Problem.of(_decoded(left, format), _decoded(right, format).transposed(), result)
        matmul_scaled.multiply(problem, alpha)


def _in_registers(
    left: _Fp4Matrix, right: _Fp4Matrix, fp4_format: str, alpha: float, out: cuda.Tensor
) -> None:
    columns = 8 if out.shape[1] <= 8 else 16
    tiles = cuda.ceil_div(out.shape[0], _TILE_ROWS) * cuda.ceil_div(out.shape[1], columns)
    # As many warps as let all blocks run at once, each with as many turns as the others.
    room = max(_MOST_WARPS // cuda.ceil_div(tiles, cuda.properties().multiprocessors), 2)
    turns = max(cuda.ceil_div(2 * left[0].shape[1], _TURN_DEPTH), 1)
    warps = cuda.ceil_div(turns, cuda.ceil_div(turns, room))
    aligned = left[0].is_aligned() and right[0].is_aligned()
    name = cuda.instance("matvec_fp4", blocks.spelled(fp4_format), columns // 8)
    shared = warps * _TILE_ROWS * columns * 4
    _MODULE.launch(name, tiles, 32 * warps, left, right, aligned, alpha, out, shared=shared)


def _decoded(matrix: _Fp4Matrix, fp4_format: str) -> cuda.Tensor:
    rows, pairs = matrix[0].shape
    values = cuda.tensor(cuda.empty((rows, 2 * pairs), "bf16"))
    name = cuda.instance("decode_fp4", blocks.spelled(fp4_format))
    _MODULE.launch(name, cuda.ceil_div(values.size, 256 * 8), 256, matrix, values)
    return values
