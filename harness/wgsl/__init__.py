"""Compiling, binding, launching and timing WGSL compute shaders. docs/wgsl.md is the manual."""

from kernelgauge.wgsl.array import Array, merge_axes
from kernelgauge.wgsl.context import Context, context
from kernelgauge.wgsl.queue import Dispatch, record, synchronize, time_dispatches
from kernelgauge.wgsl.shader import Shader
from kernelgauge.wgsl.transfer import (
    allocate,
    empty,
    from_numpy,
    read_buffers,
    to_numpy,
    write_buffers,
)

__all__ = [
    "Array",
    "Context",
    "Dispatch",
    "Shader",
    "allocate",
    "context",
    "empty",
    "from_numpy",
    "merge_axes",
    "read_buffers",
    "record",
    "synchronize",
    "time_dispatches",
    "to_numpy",
    "write_buffers",
]
