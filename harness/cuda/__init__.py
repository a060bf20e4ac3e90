"""Compiling and launching CUDA C++ kernels on CuPy arrays.

Importing this needs no CUDA library and no GPU. Both are looked for at the first launch.
"""

from kernelgauge.cuda.module import Module, instance
from kernelgauge.cuda.runtime import (
    Properties,
    Runtime,
    empty,
    properties,
    require,
    tensor,
    use_runtime,
)
from kernelgauge.cuda.tensors import Tensor, ceil_div, merge_axes, next_power_of_two

__all__ = [
    "Module",
    "Properties",
    "Runtime",
    "Tensor",
    "ceil_div",
    "empty",
    "instance",
    "merge_axes",
    "next_power_of_two",
    "properties",
    "require",
    "tensor",
    "use_runtime",
]
