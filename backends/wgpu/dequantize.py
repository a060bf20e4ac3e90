"""Launches dequantize.wgsl."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, blocks
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("dequantize", dtypes=blocks.FORMATS, precision=PRECISION)
def dequantize(
    data: wgsl.Array, *, format: str, global_scale: float | None, out_dtype: str, out: wgsl.Array
) -> None:
    SHADER.dispatch(
        ceil_div(out.size, 8 * 256),
        constants=blocks.constants(format),
        a=data,
        out=out,
        format=blocks.number(format),
        factor=1 / (global_scale or 1.0),
    )
