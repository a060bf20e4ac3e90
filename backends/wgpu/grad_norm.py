"""The global gradient norm."""

from itertools import accumulate
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.gradient_list import batches
from kernelgauge.backends.wgpu.rowsum import sum_rows

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


@backend.kernel("grad_norm", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def grad_norm(grads: list[wgsl.Array], *, out: wgsl.Array) -> None:
    work = batches(grads)
    *firsts, count = accumulate((sum(batch.chunks) for batch in work), initial=0)
    sums = wgsl.empty((max(count, 1),))
    for batch, first in zip(work, firsts, strict=True):
        batch.dispatch(SHADER, sums=sums, first=first)
    sum_rows(sums, out, root=True)
