"""Launches matmul_moe.cu."""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, blocks
from kernelgauge.backends.cupy.matmul_stream import Stream, packed, tensor_core_dtype

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


def _precision(a: Any, b: Any) -> kg.Precision:
    return kg.Precision(operands=tensor_core_dtype(kg.dtype_name(a.dtype), kg.dtype_name(b.dtype)))


@backend.kernel("matmul_moe", dtypes=["f32", "f16", "bf16", *blocks.SIZES], precision=_precision)
def matmul_moe(
    a: Any, b: Any, ids: Any, *, format: str | None = None, out_dtype: str | None = None, out: Any
) -> None:
    if out.size == 0:
        return
    (experts, rows, _), (tokens, _, depth) = a.shape, b.shape
    dtype = _precision(a, b).operands
    # Few slots seldom share an expert, so listing them would cost a launch and save nothing.
    lists, owners = None, ids.size
    if tokens > 1 and ids.size > experts // 2:
        lists, owners = cuda.empty((experts, 1 + tokens), "i32"), experts
        threads = min(32 * cuda.ceil_div(ids.size, 128), 1024)
        _MODULE.launch("list_slots", experts, threads, ids, lists)
    most = 1 if lists is None else tokens
    expected = min(most, cuda.ceil_div(3 * ids.size, 2 * owners))
    stream = Stream(format, dtype, rows, depth, expected, most)
    arguments = (a, packed(cuda.tensor(b), dtype).padded(), ids, lists, out)
    stream.launch(_MODULE, "matmul_moe", owners, min(owners, ids.size), *arguments)
