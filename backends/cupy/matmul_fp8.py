"""fp8 products on tensor cores, through matmul_scaled.cu."""

from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, matmul_scaled
from kernelgauge.backends.cupy.matmul_problem import Problem

_FP8 = ["e4m3", "e5m2"]


@backend.kernel("matmul_fp8", dtypes=_FP8, precision=kg.Precision(accumulate="fp8"))
def matmul_fp8(
    a: Any,
    b: Any,
    a_scale: Any,
    b_scale: Any,
    *,
    out_dtype: str,
    out_scale: float | None = None,
    out: Any,
) -> None:
    cuda.require(89, "fp8 mma")
    if out.size == 0:
        return
    sums = cuda.empty(out.shape) if out_dtype in _FP8 else out
    problem = Problem.of(a, b, sums)
    scales = [cuda.tensor(a_scale), cuda.tensor(b_scale).transposed()]
    # The narrow tiles have few columns, not few rows.
    if problem.rows < min(problem.columns, matmul_scaled.NARROW + 1):
        problem, scales = problem.transposed(), scales[::-1]
    matmul_scaled.multiply(problem, out_scale or 1.0, scales)
    if sums is not out:
        matmul_scaled.narrow(sums, out)
