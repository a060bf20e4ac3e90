"""Gradient clipping. The kernels are in grad_norm.cu, and the norm never leaves the GPU."""

from typing import Any

from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.grad_norm import batches, measure


@backend.kernel("clip_grad_norm", dtypes=["f32", "f16", "bf16"])
def clip_grad_norm(grads: list[Any], *, max_norm: float, out: Any) -> None:
    parts = batches(grads)
    measure(parts, out)
    for batch in reversed(parts):
        batch.launch("clip_chunks", out, max_norm)
