"""Launches quantize.wgsl."""

import math
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, blocks
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 64


@backend.kernel("quantize", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def quantize(x: wgsl.Array, *, format: str, global_scale: float | None, out: wgsl.Array) -> None:
    fours = ceil_div(x.shape[-1], 4 * (64 if format == "nvfp4" else 32))
    SHADER.dispatch(
        ceil_div(math.prod(x.shape[:-1]) * 4 * fours, THREADS),
        threads=THREADS,
        constants=blocks.constants(format),
        x=x,
        out=out,
        format=blocks.number(format),
        factor=float(global_scale or 1.0),
    )
