"""Cuts a list of gradients into launches and chunks. The kernels are in grad_norm.cu."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from kernelgauge import cuda
from kernelgauge.backends.cupy import backend, row_team

MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))

_THREADS, _BATCH, _CAPACITY = 256, 4, 128


@dataclass(frozen=True)
class Batch:
    """As many tensors as one launch takes, and the number of each one's first chunk."""

    tensors: list[cuda.Tensor]
    starts: bytes
    chunks: int

    def launch(self, kernel: str, *arguments: Any) -> None:
        name = cuda.instance(kernel, self.tensors[0].dtype)
        MODULE.launch(name, self.chunks, _THREADS, self.tensors, self.starts, *arguments)


def in_memory_order(*arrays: Any) -> tuple[cuda.Tensor, ...]:
    """Arrays of one shape with the fewest axes, ordered as the first one lies in memory."""
    tensors = [cuda.tensor(array) for array in arrays]
    order = sorted(range(tensors[0].ndim), key=lambda axis: -tensors[0].strides[axis])
    return cuda.merge_axes(*(tensor.permute(*order) for tensor in tensors))


def batches(grads: list[Any]) -> list[Batch]:
    filled = [in_memory_order(grad)[0] for grad in grads if grad.size]
    result = []
    for first in range(0, len(filled), _CAPACITY):
        tensors = filled[first : first + _CAPACITY]
        counts = (cuda.ceil_div(t.size, _THREADS * _BATCH * t.vector_width) for t in tensors)
        *starts, chunks = accumulate(counts, initial=0)
        starts += [chunks] * (_CAPACITY - len(starts))
        result.append(Batch(tensors, np.array(starts, np.int32).tobytes(), chunks))
    return result


def measure(parts: list[Batch], out: Any) -> None:
    *firsts, chunks = accumulate((batch.chunks for batch in parts), initial=0)
    sums = cuda.tensor(cuda.empty((max(chunks, 1),)))
    for batch, first in zip(parts, firsts, strict=True):
        batch.launch("square_chunks", sums.narrow(0, first, batch.chunks))
    threads = _THREADS if chunks <= _THREADS * _BATCH else row_team.LARGEST_BLOCK
    MODULE.launch("root_of_sum", 1, threads, sums, chunks, out)


@backend.kernel("grad_norm", dtypes=["f32", "f16", "bf16"])
def grad_norm(grads: list[Any], *, out: Any) -> None:
    measure(batches(grads), out)
