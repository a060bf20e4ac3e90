"""Launches matmul_moe.wgsl."""

from dataclasses import replace
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, blocks
from kernelgauge.backends.wgpu.matmul_decoded import multiply, readable

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("matmul_moe", dtypes=["f32", "f16", "bf16", *blocks.FORMATS], precision=PRECISION)
def matmul_moe(
    a: wgsl.Array,
    b: wgsl.Array,
    ids: wgsl.Array,
    *,
    format: str | None,
    out_dtype: str | None,
    out: wgsl.Array,
) -> None:
    multiply(
        SHADER,
        replace(out, shape=(*out.shape, 1), strides=(*out.strides, 0)),
        b.shape[2],
        constants=blocks.constants(format),
        a=a,
        b=readable(b),
        ids=ids,
        format=blocks.number(format),
    )
