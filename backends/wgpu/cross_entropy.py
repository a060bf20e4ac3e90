"""Cross-entropy. Its shader serves its gradient too."""

from pathlib import Path

import numpy as np

from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION, backend, row_team

SHADER = wgsl.Shader(Path(__file__).with_suffix(".wgsl"))


def dispatch(
    dloss: wgsl.Array | None,
    logits: wgsl.Array,
    labels: wgsl.Array,
    ignore_index: int,
    out: wgsl.Array,
) -> None:
    ignored = np.int32(ignore_index)
    row_team.over(
        SHADER, logits, dloss=dloss, logits=logits, labels=labels, out=out, ignore_index=ignored
    )


@backend.kernel("cross_entropy", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def cross_entropy(
    logits: wgsl.Array, labels: wgsl.Array, *, ignore_index: int, out: wgsl.Array
) -> None:
    dispatch(None, logits, labels, ignore_index, out)
