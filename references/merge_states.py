"""Attention over a union of key sets, from the result over each set."""

import math

import numpy as np

from kernelgauge.references.approx import given
from kernelgauge.references.attention import attend
from kernelgauge.references.expected import Expected, Reference, rounded
from kernelgauge.references.formats import Array, dtype_name, wide


def merge_states(outputs: Array, log_sums: Array) -> Reference:
    """Merges S attention results: `outputs [S,T,H,D]` and their f32 log-sum-exps `[S,T,H]`.

    Returns `out = sum(exp(log_sums - lse) * outputs)`, `[T,H,D]`, and the f32
    `lse = log(sum(exp(log_sums)))`, `[T,H]`. Logarithms are natural. A state whose log-sum-exp is
    -inf is empty, and its output is ignored even if it is NaN. With no other state, `out` is zero
    and `lse` is -inf.
    """
    logits = np.moveaxis(wide(log_sums), 0, -1)[:, :, None]
    values = np.moveaxis(np.where(np.isneginf(log_sums)[..., None], 0.0, wide(outputs)), 0, -2)
    # States may be merged two at a time. Each merge rounds the running log-sum-exp, which is at
    # most log(S) from the largest so far, and those roundings add up as noise.
    states = len(outputs)
    noise = math.sqrt(states) * (np.abs(logits) + math.log(states))
    scores = given(logits).widened(lambda precision: precision.step * noise)
    merged, log_sum = attend(scores, values, "f32")
    return {
        "out": rounded(merged[:, :, 0], dtype_name(outputs.dtype)),
        "lse": Expected(log_sum[:, :, 0], "f32"),
    }
