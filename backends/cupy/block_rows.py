"""Rows for `quantize` and `dequantize`, whose two sides have rows of different lengths."""

from kernelgauge import cuda


def longest(*tensors: cuda.Tensor) -> tuple[cuda.Tensor, ...]:
    """The tensors with the fewest axes. Rows that follow one another in all of them are joined."""
    tensors = cuda.merge_axes(*tensors, keep=1)
    if any(item.strides[-2] != item.shape[-1] * item.strides[-1] for item in tensors):
        return tensors
    return tuple(
        item.strided(
            (*item.shape[:-2], item.shape[-2] * item.shape[-1]),
            (*item.strides[:-2], item.strides[-1]),
        )
        for item in tensors
    )
