"""Making buffers, and copying between them and the host."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelgauge.errors import Unsupported
from kernelgauge.memory import Region
from kernelgauge.references.formats import DTYPES, dtype_name
from kernelgauge.wgsl.array import Array, contiguous_strides
from kernelgauge.wgsl.context import context, device_errors
from kernelgauge.wgsl.native import mapped_bytes

CHUNK_BYTES = 16  # the widest load; every buffer is a whole number of them


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def allocate(size: int) -> Any:
    """A storage buffer of at least `size` bytes."""
    shared = context()
    size = round_up(max(size, 1), CHUNK_BYTES)
    if size > (limit := shared.limits["max-buffer-size"]):
        raise Unsupported(f"a buffer of {size:,} bytes is past this device's limit of {limit:,}")
    with device_errors():
        return shared.device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")


def empty(shape: Sequence[int], dtype: str = "f32") -> Array:
    """A new contiguous array. WebGPU fills it with zeros."""
    if dtype not in DTYPES:
        raise ValueError(f"no dtype {dtype!r}; use {', '.join(DTYPES)}")
    buffer = allocate(math.prod(shape) * DTYPES[dtype].itemsize)
    return Array(buffer, dtype, tuple(shape), contiguous_strides(shape))


def from_numpy(values: NDArray[Any]) -> Array:
    """A contiguous copy on the device."""
    array = empty(values.shape, dtype_name(values.dtype))
    data = np.zeros(array.buffer.size, np.uint8)
    data[: values.nbytes] = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    write_buffers([Region(array.buffer, 0, data)])
    return array


def to_numpy(array: Array) -> NDArray[Any]:
    """A copy on the host, once all queued work is done."""
    dtype = DTYPES[array.dtype]
    if array.size == 0:
        return np.empty(array.shape, dtype)
    skipped = array.offset * array.itemsize % CHUNK_BYTES
    data = np.empty(round_up(skipped + array.span * array.itemsize, CHUNK_BYTES), np.uint8)
    read_buffers([Region(array.buffer, array.offset * array.itemsize - skipped, data)])
    strides = [
        stride * array.itemsize if size > 1 else 0
        for size, stride in zip(array.shape, array.strides, strict=True)
    ]
    return np.ndarray(array.shape, dtype, data.data, skipped, strides).copy()


def write_buffers(regions: Sequence[Region]) -> None:
    """Queue a copy of each region's `data` to the device."""
    queue = context().device.queue
    with device_errors():
        for region in regions:
            if region.data.nbytes:
                queue.write_buffer(region.buffer, region.start, region.data)


def read_buffers(regions: Sequence[Region]) -> None:
    """Fill each region's `data`, waiting for the device as few times as its limits allow."""
    limit = context().limits["max-buffer-size"]
    batch: list[Region] = []
    size = 0
    for region in regions:
        if batch and size + region.data.nbytes > limit:
            _read_batch(batch)
            batch, size = [], 0
        if region.data.nbytes:
            batch.append(region)
            size += region.data.nbytes
    if batch:
        _read_batch(batch)


def _read_batch(regions: Sequence[Region]) -> None:
    device = context().device
    *starts, total = accumulate((region.data.nbytes for region in regions), initial=0)
    with device_errors():
        staging = device.create_buffer(size=total, usage="COPY_DST|MAP_READ")
        encoder = device.create_command_encoder()
        for region, start in zip(regions, starts, strict=True):
            size = region.data.nbytes
            encoder.copy_buffer_to_buffer(region.buffer, region.start, staging, start, size)
        device.queue.submit([encoder.finish()])
        mapped = mapped_bytes(device, staging)
        for region, start in zip(regions, starts, strict=True):
            region.data[:] = np.frombuffer(mapped, np.uint8, region.data.nbytes, start)
        staging.destroy()
