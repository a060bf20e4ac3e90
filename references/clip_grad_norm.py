"""Gradient clipping by the global norm."""

import numpy as np

from kernelgauge.references.approx import Approx
from kernelgauge.references.expected import Expected, rounded
from kernelgauge.references.formats import Array, dtype_name
from kernelgauge.references.grad_norm import global_norm


def clip_grad_norm(grads: list[Array], *, max_norm: float) -> dict[str, Expected]:
    """Multiplies every tensor, in place, by `min(1, max_norm / (norm + 1e-6))`.

    `norm` is `grad_norm(grads)` before that, and is the result: an f32 scalar. A NaN norm makes
    every element NaN, and an infinite one makes the factor zero.
    """
    norm = global_norm(grads)
    factor = clip_factor(norm, max_norm)
    clipped = {
        f"grads[{index}]": rounded(factor * grad, dtype_name(grad.dtype))
        for index, grad in enumerate(grads)
    }
    return {"out": rounded(norm, "f32"), **clipped}


def clip_factor(norm: Approx, max_norm: float) -> Approx:
    ratio = max_norm / (norm + 1e-6)
    factor = np.minimum(ratio.value, 1.0)
    # Falling short by the ratio's error moves the factor at least as far as overshooting does.
    return Approx(factor, lambda p: factor - np.minimum(ratio.value - ratio.error(p), 1.0))
