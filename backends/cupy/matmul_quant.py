"""With a few vectors, the weights are decoded in registers. With many, once, for `matmul`."""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, blocks
from kernelgauge.backends.cupy.dequantize import dequantize
from kernelgauge.backends.cupy.matmul import matmul
from kernelgauge.backends.cupy.matmul_problem import Problem
from kernelgauge.backends.cupy.matmul_stream import MOST_COLUMNS, Stream, packed, tensor_core_dtype

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


def _precision(b: Any) -> kg.Precision:
    return kg.Precision(operands=tensor_core_dtype(kg.dtype_name(b.dtype)))


@backend.kernel("matmul_quant", dtypes=["f32", "f16", "bf16", *blocks.SIZES], precision=_precision)
def matmul_quant(
    a: Any, b: Any, *, format: str, grouped: bool = False, out_dtype: str | None = None, out: Any
) -> None:
    if out.size == 0:
        return
    activations = cuda.tensor(b)
    dtype, (depth, columns) = tensor_core_dtype(activations.dtype), b.shape[-2:]
    if columns <= MOST_COLUMNS or activations.dtype != dtype:
        activations = packed(activations.transposed(), dtype).transposed()
    if columns > MOST_COLUMNS:
        weights = cuda.empty((*a.shape[:-1], depth), dtype)
        dequantize(a, format=format, out=weights)
        matmul(weights, activations, grouped=grouped, out=out)
        return
    problem = Problem.of(a, activations, out, grouped=grouped)
    stream = Stream(format, dtype, problem.rows, depth, problem.columns, problem.columns)
    matrices = problem.tiles(problem.rows, stream.columns)
    arguments = (problem.left, problem.right, problem.left_repeat, problem.out)
    stream.launch(_MODULE, "matvec_quant", matrices, matrices, *arguments)
