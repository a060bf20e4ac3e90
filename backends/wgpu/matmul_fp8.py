"""Launches matmul_fp8.wgsl."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.matmul_decoded import has_few_rows, multiply

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
BLOCK_SHIFT = 7


@backend.kernel("matmul_fp8", dtypes=["e4m3", "e5m2"], precision=PRECISION)
def matmul_fp8(
    a: wgsl.Array,
    b: wgsl.Array,
    a_scale: wgsl.Array,
    b_scale: wgsl.Array,
    *,
    out_dtype: str,
    out_scale: float | None,
    out: wgsl.Array,
) -> None:
    b, b_scale = b.transposed(), b_scale.transposed()
    if has_few_rows(out):
        a, b, a_scale, b_scale, out = b, a, b_scale, a_scale, out.transposed()
    multiply(
        SHADER,
        out,
        a.shape[1],
        factor=out_scale or 1.0,
        a=a,
        b=b,
        a_scale=a_scale,
        b_scale=b_scale,
        a_shift=BLOCK_SHIFT * (a_scale.shape[0] != a.shape[0]),
        b_shift=BLOCK_SHIFT * (b_scale.shape[0] != b.shape[0]),
    )
