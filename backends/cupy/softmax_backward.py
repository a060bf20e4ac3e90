"""Softmax's gradient. The kernel is in softmax_backward.cu."""

from pathlib import Path
from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_team

_MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


@backend.kernel("softmax_backward", dtypes=["f32", "f16", "bf16"])
def softmax_backward(dy: Any, y: Any, *, scale: float, out: Any) -> None:
    dy, y, out = cuda.merge_axes(cuda.tensor(dy), cuda.tensor(y), cuda.tensor(out), keep=1)
    if y.size == 0:
        return
    plan = row_team.plan(y, dy, out, vectors=2)
    name, team = cuda.instance("softmax_backward", y.dtype, plan.width, plan.vectors), plan.team
    _MODULE.launch(name, team.blocks(plan.rows), team.threads, dy, y, out, scale, team.size)
