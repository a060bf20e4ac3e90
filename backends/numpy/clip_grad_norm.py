"""Gradient clipping by the global norm."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.grad_norm import grad_norm


@backend.kernel("clip_grad_norm", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def clip_grad_norm(grads: list[kg.Array], *, max_norm: float, out: kg.Array) -> None:
    grad_norm(grads, out=out)
    factor = np.minimum(max_norm / (out + 1e-6), 1)
    for grad in grads:
        grad[...] = f32(grad) * factor
