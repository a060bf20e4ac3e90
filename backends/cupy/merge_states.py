"""Merging attention states, with the kernel that finishes split-KV attention."""

from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.attention_merge import merge


@backend.kernel("merge_states", dtypes=["f32", "f16", "bf16"], precision=kg.Precision(math="fast"))
def merge_states(outputs: Any, log_sums: Any, *, out: tuple[Any, Any]) -> None:
    merged, stacks = cuda.tensor(out[0]), (cuda.tensor(outputs), cuda.tensor(log_sums))
    if merged.size == 0:
        return
    values, logs = (stack.strided(stack.shape[1:], stack.strides[1:]) for stack in stacks)
    steps = stacks[0].strides[0], stacks[1].strides[0]
    merge(values, logs, outputs.shape[0], steps, merged, out[1])
