"""Softmax in three passes: maximum, exponentials, sum."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


def exponentials(logits: kg.Array, floor: kg.Array | float = -np.inf) -> tuple[kg.Array, kg.Array]:
    """`exp(logits - top)` and `top`: each row's maximum or `floor`, and 0 in place of -inf."""
    top = np.maximum(logits.max(-1, keepdims=True, initial=-np.inf), floor)
    top = np.where(top == -np.inf, np.float32(0), top)
    return np.exp(logits - top), top


def alibi_bias(slopes: kg.Array, rows: int, columns: int) -> kg.Array:
    distance = np.arange(columns) - np.arange(columns - rows, columns)[:, None]
    return f32(slopes[:, None, None] * f32(distance))


@backend.kernel("softmax", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def softmax(
    x: kg.Array, *, scale: float, mask: kg.Array | None, alibi: kg.Array | None, out: kg.Array
) -> None:
    logits = f32(x) * scale
    if alibi is not None:
        logits += alibi_bias(alibi, *x.shape[-2:])
    if mask is not None:
        logits += f32(mask)
    weights, _ = exponentials(logits)
    total = weights.sum(-1, keepdims=True)
    out[...] = weights / np.where(total == 0, 1, total)
