"""Launches the kernel in cross_entropy_backward.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_ring
from kernelgauge.backends.cupy.cross_entropy import PRECISION

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("cross_entropy_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def cross_entropy_backward(
    dloss: Any, logits: Any, labels: Any, *, ignore_index: int, out: Any
) -> None:
    logits = cuda.tensor(logits)
    name = cuda.instance("cross_entropy_backward", logits.dtype)
    row_ring.launch(_MODULE, name, logits, dloss, logits, labels, out, ignore_index)
