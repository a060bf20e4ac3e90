"""With a short side, FP4 is decoded in registers. Otherwise once, for a tiled bf16 product."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, blocks, matmul_scaled
from kernelgauge.backends.cupy.matmul_problem import Problem

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_SHORT = 32
_TILE_ROWS, _TURN_DEPTH = 32, 256
_RESIDENT_WARPS = 16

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
    device = cuda.properties()
    warp_bytes = 2 * (_TILE_ROWS + columns) * _TURN_DEPTH // 2
    # As many warps as let all blocks run at once, each with as many turns as the others.
    resident = min(_RESIDENT_WARPS, device.shared_bytes // warp_bytes)
    room = max(resident // cuda.ceil_div(tiles, device.multiprocessors), 2)
    turns = max(cuda.ceil_div(2 * left[0].shape[1], _TURN_DEPTH), 1)
    warps = cuda.ceil_div(turns, cuda.ceil_div(turns, room))
    name = cuda.instance("matvec_fp4", blocks.spelled(fp4_format), columns // 8)
    _MODULE.launch(name, tiles, 32 * warps, left, right, alpha, out, shared=warps * warp_bytes)


def _decoded(matrix: _Fp4Matrix, fp4_format: str) -> cuda.Tensor:
    rows, pairs = matrix[0].shape
    values = cuda.tensor(cuda.empty((rows, 2 * pairs), "bf16"))
    name = cuda.instance("decode_fp4", blocks.spelled(fp4_format))
    _MODULE.launch(name, cuda.ceil_div(values.size, 256 * 8), 256, matrix, values)
    return values
