"""Folds both margins back onto the middle."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32


@backend.kernel("pad_reflect_1d_backward", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def pad_reflect_1d_backward(dy: kg.Array, *, left: int, right: int, out: kg.Array) -> None:
    width = out.shape[-1]
    before, middle, after = np.split(f32(dy).copy(), [left, left + width], axis=-1)
    middle[..., 1 : left + 1] += before[..., ::-1]
    middle[..., width - 1 - right : width - 1] += after[..., ::-1]
    out[...] = middle
