"""Chooses an attention kernel and its tile."""

from collections.abc import Iterator
from pathlib import Path

from kernelgauge import cuda
from kernelgauge.backends.cupy.attention_decode import DECODE_ROWS, decode_plan
from kernelgauge.backends.cupy.attention_problem import KEYS_PER_TILE, Plan, Problem

_MMA = cuda.Module(Path(__file__).with_name("attention_mma.cu"))
_FMA = cuda.Module(Path(__file__).with_name("attention_fma.cu"))

_NARROW_ROWS, _WIDE_ROWS = 64, 128
# Key and value sizes that heads are padded to, by the bytes of a stored element. They are few,
# because each is compiled on its own. A wider V is taken in chunks.
_HEADS = {
    2: ((64, 64), (128, 128), (192, 128), (256, 256), (576, 256)),
    1: ((128, 128), (256, 256)),
}
_FMA_DEPTH, _FMA_COLUMNS = 64, 128


def attend(problem: Problem) -> None:
    if problem.out.size == 0:
        return
    room = cuda.properties().shared_bytes
    fitting = (plan for plan in _tensor_core_plans(problem) if plan.shared <= room)
    problem.run(next(fitting, None) or _general_plan(problem))


def has_mma(dtype: str) -> bool:
    return dtype == "f16" or (dtype == "bf16" and cuda.properties().capability >= 80)


def _tensor_core_plans(problem: Problem) -> Iterator[Plan]:
    """Those that can run the problem, fastest first."""
    q, k, v = problem.q, problem.k, problem.v
    dtype = "f16" if q.itemsize == 1 else q.dtype  # f16 holds every fp8 value
    storable = k.dtype == v.dtype and k.dtype in (q.dtype, "e4m3", "e5m2")
    if not (has_mma(dtype) and storable and k.is_aligned() and v.is_aligned()):
        return
    head = next((sizes for sizes in _HEADS[k.itemsize] if q.shape[3] <= sizes[0]), None)
    if head is None:
        return
    depth, columns = head

    def plan(rows: int) -> Plan:
        keys = KEYS_PER_TILE * ((depth + columns) * k.itemsize + 32)
        tiles = rows * (2 * depth + 16) + keys
        shared = max(tiles, _outcome_bytes(rows, columns))
        name = cuda.instance("attend_mma", dtype, k.dtype, depth, columns, rows)
        return Plan(_MMA, name, rows, columns, 128, shared)

    if problem.rows <= DECODE_ROWS:
        yield decode_plan(problem, dtype, depth, columns)
    is_plain = problem.scoring.is_plain and problem.page_table is None and k.itemsize == 2
    if is_plain and problem.rows > _NARROW_ROWS and columns <= 128:
        yield plan(_WIDE_ROWS)
    yield plan(_NARROW_ROWS)


def _general_plan(problem: Problem) -> Plan:
    rows = DECODE_ROWS if problem.rows <= 2 * DECODE_ROWS else _NARROW_ROWS
    shared = 4 * (rows * (_FMA_DEPTH + 4) + KEYS_PER_TILE * (_FMA_COLUMNS + 4))
    return Plan(_FMA, cuda.instance("attend_fma", rows), rows, _FMA_COLUMNS, 256, shared)


def _outcome_bytes(rows: int, columns: int) -> int:
    return rows * (4 * (columns + 8) + 16)
