"""Merging attention states, as a softmax over their log-sum-exps."""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.numpy import backend, f32
from kernelgauge.backends.numpy.softmax import exponentials


@backend.kernel("merge_states", dtypes=["f32", "f16", "bf16"])
@np.errstate(all="ignore")
def merge_states(outputs: kg.Array, log_sums: kg.Array) -> tuple[kg.Array, kg.Array]:
    weights, top = exponentials(np.moveaxis(log_sums, 0, -1))
    total = weights.sum(-1, keepdims=True)
    values = np.where(np.isneginf(log_sums)[..., None], 0, f32(outputs))
    merged = np.einsum("ths,sthd->thd", weights, values) / np.where(total == 0, 1, total)
    return merged.astype(outputs.dtype), (top + np.log(total))[..., 0]
