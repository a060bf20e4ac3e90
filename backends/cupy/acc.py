"""A copy unless the call is in place, and then an addition between strided views."""

from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.binary import binary
from kernelgauge.backends.cupy.cast import cast


@backend.kernel("acc", dtypes=["f32", "f16", "bf16"])
def acc(x: Any, y: Any, *, start: tuple[int, ...], step: tuple[int, ...], out: Any) -> None:
    x, out = cuda.tensor(x), cuda.tensor(out)
    if out != x:
        cast(x, out_dtype=x.dtype, out=out)
    offset = sum(first * stride for first, stride in zip(start, out.strides, strict=True))
    strides = [gap * stride for gap, stride in zip(step, out.strides, strict=True)]
    view = out.strided(y.shape, strides, offset)
    binary(view, y, function="add", out=view)
