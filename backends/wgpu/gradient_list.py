"""The host's side of gradient_list.wgsl: a list of tensors in as few dispatches as can bind it."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.flat_loads import count_loads, in_memory_order
from kernelgauge.backends.wgpu.row_team import WIDTH
from kernelgauge.backends.wgpu.sizes import ceil_div

# A shader has code for each tensor that it binds, so a few are not worth the longer variant.
_FEWEST_IN_A_BATCH, _MOST_IN_A_BATCH = 4, 32


@dataclass(frozen=True)
class Batch:
    """The tensors of one dispatch, and the variant's number of bindings for them."""

    grads: list[wgsl.Array]
    slots: int = 1

    @property
    def chunks(self) -> list[int]:
        threads, steps = _workgroup()
        return [ceil_div(count_loads(grad, WIDTH), threads * steps) for grad in self.grads]

    def dispatch(self, shader: wgsl.Shader, /, **arguments: Any) -> None:
        threads, steps = _workgroup()
        spare = self.slots - len(self.grads)
        grads = [*self.grads, *(wgsl.empty((WIDTH,), self.grads[0].dtype) for _ in range(spare))]
        starts = list(accumulate([*self.chunks, *[0] * spare], initial=0))
        for slot, grad in enumerate(grads):
            arguments |= {f"grad{slot}": grad, f"groups{slot}": (starts[slot], starts[slot + 1])}
        constants = {"STEPS": steps, "SLOTS": self.slots}
        shader.dispatch(starts[-1], threads=threads, constants=constants, **arguments)


def batches(grads: list[wgsl.Array]) -> list[Batch]:
    """On a GPU, aligned runs of one dtype go together if each has a buffer of its own."""
    shared = wgsl.context()
    grads = [in_memory_order(grad)[0] for grad in grads if grad.size]
    users = Counter(id(grad.buffer) for grad in grads)
    slots = min(_MOST_IN_A_BATCH, shared.limits["max-storage-buffers-per-shader-stage"] - 1)
    result = []
    runs: dict[str, list[wgsl.Array]] = defaultdict(list)
    for grad in grads:
        if shared.gpu and grad.ndim == 1 and grad.is_aligned(WIDTH) and users[id(grad.buffer)] == 1:
            runs[grad.dtype].append(grad)
        else:
            result.append(Batch([grad]))
    for alike in runs.values():
        if len(alike) < _FEWEST_IN_A_BATCH:
            result += [Batch([grad]) for grad in alike]
        else:
            result += [Batch(alike[at : at + slots], slots) for at in range(0, len(alike), slots)]
    return result


def _workgroup() -> tuple[int, int]:
    """Its threads, and the loads of each. Compiling is what costs on a CPU."""
    return (256, 4) if wgsl.context().gpu else (64, 1)
