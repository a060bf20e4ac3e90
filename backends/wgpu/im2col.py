"""Unfolding patches. It does no arithmetic, so subnormals are kept."""

from pathlib import Path

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu import backend
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 256
WIDEST_KERNEL = 8192  # a thread loops over its taps, and lavapipe cuts long loops short


@backend.kernel("im2col", dtypes=["f32", "f16", "bf16"])
def im2col(
    x: wgsl.Array,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None,
    out: wgsl.Array,
) -> None:
    if kernel[-1] > WIDEST_KERNEL:
        raise kg.Unsupported(f"the kernel is more than {WIDEST_KERNEL} taps wide")
    missing = 4 - x.ndim  # a sequence is an image of height 1
    image = x.padded().permuted(1, 2, 0, 3) if missing else x
    taps = (1,) * missing + kernel
    SHADER.dispatch(
        ceil_div(x.shape[0] * x.shape[1] * taps[0] * ceil_div(out.shape[-1], 4), THREADS),
        threads=THREADS,
        x=image,
        out=out,
        taps=taps,
        stride=(1,) * missing + stride,
        padding=(0,) * missing + padding,
        dilation=(1,) * missing + dilation,
        across=len(
            range((kernel[-1] - 1) * dilation[-1], x.shape[-1] + 2 * padding[-1], stride[-1])
        ),
    )
