"""Prepares arrays for flat_loads.wgsl."""

from kernelgauge import wgsl
from kernelgauge.backends.wgpu.sizes import ceil_div


def in_memory_order(*arrays: wgsl.Array) -> list[wgsl.Array]:
    """Arrays of one shape with the fewest axes, ordered as the first one lies in memory."""
    order = sorted(range(arrays[0].ndim), key=lambda axis: -arrays[0].strides[axis])
    return list(wgsl.merge_axes(*(array.permuted(*order) for array in arrays)))


def count_loads(array: wgsl.Array, width: int) -> int:
    return array.size // array.shape[-1] * ceil_div(array.shape[-1], width)
