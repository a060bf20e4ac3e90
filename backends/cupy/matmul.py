"""Chooses a matmul kernel by shape, dtype and layout. Each is in a matmul_*.cu file."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, matmul_wide
from kernelgauge.backends.cupy.matmul_problem import Plan, Problem

_VECTOR, _MMA, _FMA = (
    cuda.Module(Path(__file__).with_name(f"matmul_{name}.cu")) for name in ("vector", "mma", "fma")
)

_WARP = 32
_MOST_VECTORS = 8
_MOST_MATVEC_WARPS = 16
_NARROW = 64
_LINE_BYTES = 128


@backend.kernel("matmul", dtypes=["f32", "f16", "bf16"])
def matmul(
    a: Any, b: Any, *, grouped: bool = False, out_dtype: str | None = None, out: Any
) -> None:
    if out.size == 0:
        return
    problem = Problem.of(a, b, out, grouped=grouped)
    # The kernels want the short side as columns. If neither is short, they want dense rows of out.
    if min(problem.rows, problem.columns) <= _NARROW:
        swap = problem.rows < problem.columns
    else:
        swap = _is_transposed(problem.out)
    if swap:
        problem = problem.transposed()
    if problem.left.dtype != "f32" and matmul_wide.suits(problem):
        matmul_wide.multiply(problem)
    else:
        problem.run(_plan(problem))


def _is_transposed(matrix: cuda.Tensor) -> bool:
    """Whether neighbours in memory lie along axis -2 and not along the last."""
    down, across = matrix.strides[-2:]
    return across != 1 and 0 < down < (across or 2)


def _plan(problem: Problem) -> Plan:
    dtype = problem.left.dtype
    tensor_cores = dtype == "f16" or (dtype == "bf16" and cuda.properties().capability >= 80)
    if problem.columns <= _MOST_VECTORS:
        if not _is_transposed(problem.left):
            return _matvec_mma(problem) if tensor_cores else _matvec_along_k(problem)
        if not tensor_cores:
            return _matvec_along_rows(problem)
    return _tiled_mma(problem) if tensor_cores else _tiled_fma(problem)


def _matvec(
    problem: Problem, name: str, rows: int, columns: int, *, turn: int, resident_warps: int = 16
) -> Plan:
    """As many warps as let all blocks run at once, if K has a `turn` of elements for each."""
    room = resident_warps * cuda.properties().multiprocessors // problem.tiles(rows, columns)
    fitting = max(cuda.next_power_of_two(room + 1) // 2, 4)
    warps = max(min(fitting, problem.depth // turn, _MOST_MATVEC_WARPS), 1)
    shared = warps * rows * columns * 4
    blocks_wanted = max(resident_warps // warps, 1)
    return Plan(
        _VECTOR, name, rows, columns, warps * _WARP, shared, blocks_wanted, 4 * warps * turn
    )


def _matvec_mma(problem: Problem) -> Plan:
    dense = problem.right.is_aligned()
    name = cuda.instance("matvec_mma", problem.left.dtype, dense)
    return _matvec(problem, name, 16, _MOST_VECTORS, turn=128, resident_warps=32 if dense else 16)


def _matvec_along_k(problem: Problem) -> Plan:
    columns = cuda.next_power_of_two(problem.columns)
    name = cuda.instance("matvec_along_k", problem.left.dtype, columns)
    return _matvec(problem, name, 4, columns, turn=128)


def _matvec_along_rows(problem: Problem) -> Plan:
    columns = cuda.next_power_of_two(problem.columns)
    name = cuda.instance("matvec_along_rows", problem.left.dtype, columns)
    return _matvec(problem, name, 128, columns, turn=4)


def _tiled_mma(problem: Problem) -> Plan:
    device = cuda.properties()
    # Large tiles need less memory traffic for each product, if there are enough of them.
    enough = device.multiprocessors // 2
    is_wide = problem.columns > _NARROW
    blocks_wanted = 1
    if is_wide and device.capability == 90 and problem.tiles(128, 128) >= enough // 4:
        widest = problem.columns > 128 and problem.tiles(128, 256) > enough
        rows, columns, stages, threads = 128, 256 if widest else 128, 4 if widest else 6, 256
        shape = cuda.instance("kg::WarpgroupTiling", rows, columns, stages)
    else:
        if is_wide and problem.tiles(128, 128) >= enough:
            rows, columns, warps, stages = 128, 128, (2, 4), 3 if device.capability == 80 else 2
        elif problem.columns > 16:
            rows, columns, warps, stages, blocks_wanted = 64, 64, (2, 2), 4, 3
        else:
            rows, columns, warps, stages, blocks_wanted = 64, 16, (4, 1), 5, 4
        threads = warps[0] * warps[1] * _WARP
        shape = cuda.instance("kg::Tiling", rows, columns, *warps, stages)
    # A transposed tile comes in panels of 64 rows.
    transposed = _is_transposed(problem.left), _is_transposed(problem.right) and columns >= 64
    name = cuda.instance("matmul_mma", problem.left.dtype, shape, *transposed)
    shared = stages * (rows + columns) * _LINE_BYTES
    return Plan(_MMA, name, rows, columns, threads, shared, blocks_wanted)


def _tiled_fma(problem: Problem) -> Plan:
    is_large = problem.tiles(128, 128) >= cuda.properties().multiprocessors
    groups = 2 if is_large and problem.columns > _NARROW else 1
    name = cuda.instance("matmul_fma", problem.left.dtype, groups)
    return Plan(_FMA, name, 64 * groups, 64 * groups, 256, blocks_wanted=2, shortest_split=256)
