"""Deciding how a dispatch's arrays and scalars are bound, and packing its uniform block."""

import struct
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelgauge.errors import Unsupported
from kernelgauge.wgsl.accessors import ANY_DTYPE, FORMAT_CODES, Accessors, Binding, Usage
from kernelgauge.wgsl.array import Array
from kernelgauge.wgsl.context import Context
from kernelgauge.wgsl.transfer import CHUNK_BYTES, round_up

Scalar = bool | int | float | np.integer[Any] | np.floating[Any] | tuple[int, ...]

_WINDOW_ALIGNMENT = 256  # the strictest that WebGPU lets a device ask for
_UNIFORM_FIELD_BYTES = 16
# A branch around each load may keep a compiler from issuing several before it waits for the first.
_LOADS_WITHOUT_BRANCHES = True


@dataclass(frozen=True)
class Window:
    """The bytes of a buffer that one binding covers."""

    buffer: Any
    start: int
    size: int


@dataclass(frozen=True)
class Plan:
    accessors: tuple[Accessors, ...]
    windows: tuple[Window, ...]  # of bindings 1 and up; binding 0 is the uniform block
    layouts: bytes
    # Whether the uniform block is bound as storage. lavapipe compiles the values in a real one into
    # the shader when that halves its size, and does so again at every dispatch.
    params_in_storage: bool


def plan(
    arrays: Mapping[str, Array],
    any_dtype: Collection[str],
    usage: Mapping[str, Usage],
    shared: Context,
) -> Plan:
    """Arrays in a buffer that is written share a binding, as WebGPU forbids aliasing one."""
    arrays = {name: array.padded() for name, array in arrays.items()}
    for name in arrays.keys() & any_dtype:
        if usage[name].stores or usage[name].vector_widths or arrays[name].dtype == "i32":
            raise ValueError(f"{name} is in any_dtype, which allows only load_{name}, and no i32")
    aligned = _aligned(arrays, usage, shared)
    written = {id(array.buffer) for name, array in arrays.items() if usage[name].stores}
    groups: dict[int | str, dict[str, Array]] = {}
    for name, array in arrays.items():
        key = id(array.buffer) if id(array.buffer) in written else name
        groups.setdefault(key, {})[name] = array
    if len(groups) > (limit := shared.limits["max-storage-buffers-per-shader-stage"]):
        raise Unsupported(f"the shader binds {len(groups)} buffers, and this device allows {limit}")

    accessors, windows, layouts = [], [], []
    for index, group in enumerate(groups.values(), 1):
        binding = _binding(index, group, usage, aligned)
        window = _window(list(group.values()), shared)
        windows.append(window)
        selects = _LOADS_WITHOUT_BRANCHES and not binding.written  # else the read would be a race
        for name, array in group.items():
            dtype = ANY_DTYPE if name in any_dtype else array.dtype
            accessors.append(
                Accessors(name, dtype, usage[name], aligned[name], binding, shared.gpu, selects)
            )
            layouts.append(_layout(name, array, window))
    params_in_storage = not shared.gpu and len(groups) < limit
    return Plan(tuple(accessors), tuple(windows), b"".join(layouts), params_in_storage)


def pack_scalar(name: str, value: Scalar) -> tuple[str, bytes]:
    """A scalar's WGSL type, and its field of the uniform block."""
    try:
        if isinstance(value, float | np.floating):
            with np.errstate(over="ignore"):
                kind, data = "f32", np.float32(value).tobytes()
        elif isinstance(value, np.int32):
            kind, data = "i32", value.tobytes()
        elif isinstance(value, tuple) and 2 <= len(value) <= 4:
            kind, data = f"vec{len(value)}u", struct.pack(f"<{len(value)}I", *value)
        else:
            kind, data = "u32", struct.pack("<I", value)
    except struct.error:
        raise ValueError(
            f"{name} is {value!r}; pass an Array, None, a float, a bool, an int from 0 to "
            "2^32 - 1, a tuple of 2 to 4 such ints, or numpy.int32 for a signed one"
        ) from None
    return kind, data.ljust(_UNIFORM_FIELD_BYTES, b"\0")


def check_binding_size(size: int, shared: Context) -> None:
    if size > (limit := min(shared.limits["max-storage-buffer-binding-size"], 2**32)):
        raise Unsupported(f"an array spans {size:,} bytes, and this device binds {limit:,} at most")


def _aligned(
    arrays: Mapping[str, Array], usage: Mapping[str, Usage], shared: Context
) -> dict[str, bool]:
    aligned = {
        name: array.is_aligned(max(widths))
        for name, array in arrays.items()
        if (widths := usage[name].vector_widths)
    }
    # On a CPU compiling costs more than running, so two variants stand in for one per subset.
    allowed = shared.gpu or all(aligned.values())
    return {name: allowed and aligned.get(name, False) for name in arrays}


def _binding(
    index: int, group: Mapping[str, Array], usage: Mapping[str, Usage], aligned: Mapping[str, bool]
) -> Binding:
    atomic = any(
        array.itemsize < 4 and (1 in usage[name].stores or not aligned[name])
        for name, array in group.items()
        if usage[name].stores
    )
    # A store to one component of a vector may rewrite the others, which other threads own.
    word_stores = any(
        1 in usage[name].stores or not aligned[name] for name in group if usage[name].stores
    )
    chunk_bytes = [
        min(min(usage[name].vector_widths) * array.itemsize, CHUNK_BYTES)
        for name, array in group.items()
        if aligned[name]
    ]
    chunk_words = 1 if word_stores else min(chunk_bytes, default=4) // 4
    return Binding(index, chunk_words, any(usage[name].stores for name in group), atomic)


def _window(arrays: Sequence[Array], shared: Context) -> Window:
    """Only what the arrays span is bound, so a buffer may be larger than the binding limit."""
    buffer = arrays[0].buffer
    spans = [
        (array.offset * array.itemsize, (array.offset + array.span) * array.itemsize)
        for array in arrays
        if array.size
    ] or [(0, CHUNK_BYTES)]
    start = min(first for first, _ in spans) // _WINDOW_ALIGNMENT * _WINDOW_ALIGNMENT
    end = round_up(max(last for _, last in spans), CHUNK_BYTES)
    if end > buffer.size:
        raise ValueError(f"an array reaches byte {end:,} of a buffer of {buffer.size:,} bytes")
    check_binding_size(end - start, shared)
    return Window(buffer, start, end - start)


def _layout(name: str, array: Array, window: Window) -> bytes:
    """The array's `Layout`, as index.wgsl declares it."""
    offset = array.offset - window.start // array.itemsize if array.size else 0
    strides = array.strides if array.size else (0,) * array.ndim
    if max(array.shape) >= 2**32:
        raise Unsupported(f"{name} has shape {array.shape}, and WGSL counts in 32 bits")
    return struct.pack("<10I8x", *array.shape, *strides, offset, FORMAT_CODES.get(array.dtype, 0))
