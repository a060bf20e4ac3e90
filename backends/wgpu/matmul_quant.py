"""Launches matmul_quant.wgsl."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, blocks
from kernelgauge.backends.wgpu.matmul_decoded import multiply, readable

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("matmul_quant", dtypes=["f32", "f16", "bf16", *blocks.FORMATS], precision=PRECISION)
def matmul_quant(
    a: wgsl.Array,
    b: wgsl.Array,
    *,
    format: str,
    grouped: bool,
    out_dtype: str | None,
    out: wgsl.Array,
) -> None:
    multiply(
        SHADER,
        out,
        b.shape[-2],
        constants=blocks.constants(format),
        a=a,
        b=readable(b.transposed()),
        format=blocks.number(format),
        ratio=b.shape[-3] // a.shape[-3] if grouped else 1,
    )
