"""A copy unless the call is in place, and then an addition between strided views."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.binary import binary
from kernelgauge.backends.wgpu.cast import cast


@backend.kernel("acc", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def acc(
    x: wgsl.Array, y: wgsl.Array, *, start: tuple[int, ...], step: tuple[int, ...], out: wgsl.Array
) -> None:
    if out != x:
        cast(x, out_dtype=x.dtype, out=out)
    view = out
    for axis, (first, gap, size) in enumerate(zip(start, step, y.shape, strict=True)):
        view = view.sliced(axis, first, first + size * gap, gap)
    binary(view, y, function="add", out=view)
