"""RMSNorm's gradients. norm.py chooses the kernels."""

from typing import Any

from kernelgauge.backends.cupy import backend, norm


@backend.kernel("rms_norm_backward", dtypes=["f32", "f16", "bf16"])
def rms_norm_backward(dy: Any, x: Any, weight: Any, *, eps: float, out: Any) -> None:
    norm.backward(dy, x, weight, eps, *out)
