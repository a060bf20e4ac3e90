"""ALiBi's slopes."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 128


@backend.kernel("alibi_slopes", precision=PRECISION)
def alibi_slopes(*, heads: int, max_bias: float, out: wgsl.Array) -> None:
    SHADER.dispatch(ceil_div(heads, THREADS), threads=THREADS, out=out, max_bias=float(max_bias))
