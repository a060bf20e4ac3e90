"""Launches the kernel in cross_entropy.cu."""

from pathlib import Path
from typing import Any

import kernelgauge as kg
from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_team

MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))
PRECISION = kg.Precision(math="fast")

_LOADS_FOR_EACH_THREAD = 8
# Several smaller blocks on a multiprocessor keep loading while one of them sums across its team.
_SMALLER_BLOCK = 256


def team_for(logits: cuda.Tensor, largest: int = row_team.LARGEST_BLOCK) -> row_team.Team:
    threads = cuda.ceil_div(logits.shape[-1], logits.vector_width * _LOADS_FOR_EACH_THREAD)
    return row_team.Team.of(cuda.next_power_of_two(threads), largest)


@backend.kernel("cross_entropy", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def cross_entropy(logits: Any, labels: Any, *, ignore_index: int, out: Any) -> None:
    logits = cuda.tensor(logits)
    rows = logits.shape[0]
    is_crowded = rows * _SMALLER_BLOCK >= cuda.properties().multiprocessors * row_team.LARGEST_BLOCK
    team = team_for(logits, _SMALLER_BLOCK) if is_crowded else team_for(logits)
    name = cuda.instance("cross_entropy", logits.dtype)
    MODULE.launch(
        name, team.blocks(rows), team.threads, logits, labels, out, ignore_index, team.size
    )
