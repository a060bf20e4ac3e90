"""Conversion between formats. It is done on the bits, so subnormals are kept."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import backend, elementwise

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("cast", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8"])
def cast(x: wgsl.Array, *, out_dtype: str, out: wgsl.Array) -> None:
    elementwise.dispatch(SHADER, out, x)
