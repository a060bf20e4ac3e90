"""Launches matmul_fp4.wgsl."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, blocks
from kernelgauge.backends.wgpu.matmul_decoded import has_few_rows, multiply

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("matmul_fp4", dtypes=["nvfp4", "mxfp4"], precision=PRECISION)
def matmul_fp4(
    a: wgsl.Array,
    b: wgsl.Array,
    a_scale: wgsl.Array,
    b_scale: wgsl.Array,
    *,
    format: str,
    alpha: float,
    out_dtype: str,
    swizzled: bool,
    swap_ab: bool | None,
    out: wgsl.Array,
) -> None:
    if has_few_rows(out) if swap_ab is None else swap_ab:
        a, b, a_scale, b_scale, out = b, a, b_scale, a_scale, out.transposed()
    multiply(
        SHADER,
        out,
        2 * a.shape[1],
        factor=alpha,
        constants=blocks.constants(format),
        a=a,
        b=b,
        a_scale=a_scale,
        b_scale=b_scale,
        format=blocks.number(format),
        swizzled=swizzled,
    )
