"""The blocks of attention_decode.cu: their warps, and each warp's ring of tiles."""

from pathlib import Path

from kernelgauge import cuda
from kernelgauge.backends.cupy.attention_problem import Plan, Problem

_MODULE = cuda.Module(Path(__file__).with_name("attention_decode.cu"))

DECODE_ROWS = 16
# For one multiprocessor: warps, the blocks that they form, a tile's keys, and a ring's stages.
# Short rows, of 256 bytes of K and V or fewer, take more arithmetic for each byte.
_LONG_ROWS = (8, 1, 16, 2)
_SHORT_ROWS = (8, 1, 32, 2)
_SHORT_ROW_BYTES = 256
_WARP, _ROW_TARGET_BYTES = 32, 24


def decode_plan(problem: Problem, dtype: str, depth: int, columns: int) -> Plan:
    """For heads padded to `depth` and `columns`, multiplied as `dtype`."""
    device = cuda.properties()
    row_bytes = (depth + columns) * problem.k.itemsize
    warps, resident, keys, stages = _SHORT_ROWS if row_bytes <= _SHORT_ROW_BYTES else _LONG_ROWS
    warps = min(warps, 8 if columns > 128 else 12)  # the kernel's launch bounds
    header = DECODE_ROWS * (2 * depth + 16 + _ROW_TARGET_BYTES)

    def warp_bytes(stages: int) -> int:
        return max(stages * keys * (row_bytes + 32), DECODE_ROWS * 4 * (columns + 10))

    # Where shared memory is short, warps hide more latency than stages do.
    room = device.shared_bytes - resident * header
    while stages > 1 and warps * warp_bytes(stages) > room:
        stages -= 1
    warps = min(warps, room // warp_bytes(stages))

    # Many blocks are made smaller, so that they still run in one wave.
    blocks = problem.q.shape[0] * problem.k.shape[1] * cuda.ceil_div(problem.out.shape[3], columns)
    sharing = max(resident, cuda.ceil_div(blocks, device.multiprocessors))
    warps = min(warps, max(warps // sharing, 2), cuda.ceil_div(problem.seen_keys, keys))
    warps = max(warps, 1)
    return Plan(
        _MODULE,
        cuda.instance("attend_decode", dtype, problem.k.dtype, depth, columns, keys, stages),
        DECODE_ROWS,
        columns,
        warps * _WARP,
        header + warps * warp_bytes(stages),
        resident=resident,
        shortest_split=warps * keys,
    )
