"""RMSNorm. The kernel is in norm.cu."""

from typing import Any

from kernelgauge.backends.cupy import backend, norm


@backend.kernel("rms_norm", dtypes=["f32", "f16", "bf16"])
def rms_norm(x: Any, weight: Any, *, eps: float, out: Any) -> None:
    norm.forward(x, weight, None, eps, out)
