"""One AdamW step."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("adamw", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def adamw(
    param: kg.Array,
    grad: kg.Array,
    m: kg.Array,
    v: kg.Array,
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    step: int,
) -> None:
    first = beta1 * f32(m) + (1 - beta1) * f32(grad)
    second = beta2 * f32(v) + (1 - beta2) * np.square(f32(grad))
    update = first / (1 - beta1**step) / (np.sqrt(second / (1 - beta2**step)) + eps)
    param[...] = f32(param) * (1 - lr * weight_decay) - lr * update
    m[...], v[...] = first, second
