"""Launches a kernel that is written over elementwise.cuh."""

from typing import Any

from kernelgauge import cuda

_THREADS = 128
_PIECES_PER_THREAD = 2


def launch(module: cuda.Module, name: str, out: Any, *operands: Any) -> None:
    """The kernel takes `one_run`, `out` and the operands, which broadcast to `out`."""
    out = cuda.tensor(out)
    if out.size == 0:
        return
    # Walking in the order of the output's memory makes one run of tensors that are permuted alike.
    order = sorted(range(out.ndim), key=lambda axis: -out.strides[axis])
    views = [cuda.tensor(each).broadcast_to(out.shape).permute(*order) for each in (out, *operands)]
    tensors = cuda.merge_axes(*views)
    width = min(tensor.vector_width for tensor in tensors)
    one_run = all(each.ndim == 1 and each.is_aligned(width * each.itemsize) for each in tensors)
    columns = tensors[0].shape[-1]
    pieces = out.size // columns * cuda.ceil_div(columns, width)
    blocks = cuda.ceil_div(pieces, _THREADS * _PIECES_PER_THREAD)
    module.launch(name, blocks, _THREADS, one_run, *tensors)
