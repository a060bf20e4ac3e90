"""LayerNorm. The kernel is in norm.cu."""

from typing import Any

from kernelgauge.backends.cupy import backend, norm


@backend.kernel("layer_norm", dtypes=["f32", "f16", "bf16"])
def layer_norm(x: Any, weight: Any, bias: Any, *, eps: float, out: Any) -> None:
    norm.forward(x, weight, bias, eps, out)
