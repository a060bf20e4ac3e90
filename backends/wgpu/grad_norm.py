"""The global gradient norm. A shader binds few buffers, so each tensor has its own dispatch."""

from itertools import accumulate
from pathlib import Path

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend
from kernelgauge.backends.wgpu.flat_loads import count_loads, in_memory_order
from kernelgauge.backends.wgpu.row_team import WIDTH
from kernelgauge.backends.wgpu.rowsum import sum_rows
from kernelgauge.backends.wgpu.sizes import ceil_div

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))
THREADS = 256


def flattened(grads: list[wgsl.Array]) -> list[wgsl.Array]:
    return [in_memory_order(grad)[0] for grad in grads if grad.size]


@backend.kernel("grad_norm", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def grad_norm(grads: list[wgsl.Array], *, out: wgsl.Array) -> None:
    grads = flattened(grads)
    steps = 4 if wgsl.context().gpu else 1  # compiling is what costs on a CPU
    chunks = [ceil_div(count_loads(grad, WIDTH), THREADS * steps) for grad in grads]
    *firsts, count = accumulate(chunks, initial=0)
    sums = wgsl.empty((max(count, 1),))
    for grad, groups, first in zip(grads, chunks, firsts, strict=True):
        SHADER.dispatch(
            groups, threads=THREADS, constants={"STEPS": steps}, grad=grad, sums=sums, first=first
        )
    sum_rows(sums, out, root=True)
