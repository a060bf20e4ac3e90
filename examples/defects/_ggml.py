"""ggml's public C interface, just enough of it for the scripts beside this one.

KERNELGAUGE_GGML names libggml or its folder. Without it, the system's libggml is loaded.
"""

import ctypes
import mmap
import os
from collections.abc import Callable
from ctypes import c_bool, c_float, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

F32, F16, Q4_0, IQ4_NL, I32, NVFP4 = 0, 1, 2, 20, 26, 40  # of `enum ggml_type`
_TYPES = {"float32": F32, "int32": I32}

_path = Path(os.environ.get("KERNELGAUGE_GGML") or "libggml.so")
_path = _path / "libggml.so" if _path.is_dir() else _path
_library = ctypes.CDLL(str(_path))


class _Parameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


def call(name: str, *arguments: object) -> int:
    """`ggml_<name>`. Python's ints, pointers too, go as 64 bits, and its floats as C floats."""
    function = getattr(_library, f"ggml_{name}")
    function.restype = c_void_p
    kinds = {int: c_int64, float: c_float}
    return function(*(kinds[type(a)](a) if type(a) in kinds else a for a in arguments)) or 0


class Context:
    """`context.soft_max(x)` is `ggml_soft_max(context, x)`, and so on for every op."""

    def __init__(self, size: int = 1 << 24) -> None:
        self._memory = mmap.mmap(-1, size)  # only the pages that are touched take any
        start = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self._context = call("init", _Parameters(size, start, False))
        if not call("backend_dev_count"):
            call("backend_load_all_from_path", bytes(_path.parent))
        self._cpu = call("backend_init_by_name", b"CPU", None)

    def __getattr__(self, op: str) -> Callable[..., int]:
        return lambda *arguments: call(op, self._context, *arguments)

    def tensor(self, values: object, dtype: str = "float32") -> int:
        """A contiguous copy. NumPy's last axis is ggml's first."""
        array = np.asarray(values, dtype)
        tensor = self.new_tensor_4d(_TYPES[dtype], *(*array.shape[::-1], 1, 1, 1)[:4])
        memory(tensor, dtype)[:] = array.ravel()
        return tensor

    def compute(self, tensor: int, dtype: str = "float32") -> np.ndarray:
        """The tensor's elements, flat, as the CPU computes them."""
        graph = self.new_graph()
        call("build_forward_expand", graph, tensor)
        if status := call("backend_graph_compute", self._cpu, graph) & 0xFFFFFFFF:
            raise RuntimeError(f"ggml_backend_graph_compute returned {status}")
        return memory(tensor, dtype).copy()


def memory(tensor: int, dtype: str = "float32") -> np.ndarray:
    """The tensor's own memory."""
    size, start = call("nbytes", tensor), call("get_data", tensor)
    return np.frombuffer((ctypes.c_char * size).from_address(start), dtype)
