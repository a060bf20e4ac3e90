"""A kernel in a .wgsl file, on any GPU or on a CPU Vulkan driver.

kernelgauge run --plugin examples/raw_wgsl.py --backend example-wgsl
"""

import math
from pathlib import Path

import kernelgauge as kg
from kernelgauge import wgsl

backend = kg.Backend("example-wgsl", arrays="wgpu")
shader = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
# All that WGSL promises of its built-in functions and of subnormals.
PRECISION = kg.Precision(math="wgsl", flush_to_zero=True)


@backend.kernel("softmax", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def softmax(x: wgsl.Array, *, scale: float, out: wgsl.Array) -> None:
    shader.dispatch(math.prod(x.shape[:-1]), threads=64, x=x, out=out, scale=float(scale))
