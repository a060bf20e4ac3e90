"""Padding by reflection. It does no arithmetic, so subnormals are kept."""

from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import backend
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 256


def dispatch(source: wgsl.Array, out: wgsl.Array, left: int, *, backward: bool) -> None:
    pieces = out.size // out.shape[-1] * ceil_div(out.shape[-1], 4)
    SHADER.dispatch(
        ceil_div(pieces, THREADS),
        threads=THREADS,
        constants={"BACKWARD": backward},
        source=source,
        out=out,
        left=left,
    )


@backend.kernel("pad_reflect_1d", dtypes=["f32", "f16", "bf16"])
def pad_reflect_1d(x: wgsl.Array, *, left: int, right: int, out: wgsl.Array) -> None:
    dispatch(x, out, left, backward=False)
