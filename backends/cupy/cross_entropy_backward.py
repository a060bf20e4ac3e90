"""The gradient of cross-entropy. The kernel is in cross_entropy.cu."""

from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend
from kernelgauge.backends.cupy.cross_entropy import MODULE, PRECISION, team_for


@backend.kernel("cross_entropy_backward", dtypes=["f32", "f16", "bf16"], precision=PRECISION)
def cross_entropy_backward(
    dloss: Any, logits: Any, labels: Any, *, ignore_index: int, out: Any
) -> None:
    logits = cuda.tensor(logits)
    # The largest teams have the fewest rows under way, so that L2 holds them for the second pass.
    team = team_for(logits)
    name = cuda.instance("cross_entropy_backward", logits.dtype)
    arguments = (dloss, logits, labels, out, ignore_index, team.size)
    MODULE.launch(name, team.blocks(logits.shape[0]), team.threads, *arguments)
