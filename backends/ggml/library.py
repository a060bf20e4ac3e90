"""Finding libggml, and the part of its C interface that is not an op."""

import ctypes
import ctypes.util
import os
import shutil
import sys
from ctypes import c_bool, c_char, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import kernelgauge as kg

VARIABLE = "KERNELGAUGE_GGML"
HOW_TO_ENABLE = (
    f"set {VARIABLE} to libggml or its folder, from a shared-library build of llama.cpp "
    "or from `conda install -c conda-forge llama.cpp`"
)
_FILE_NAMES = ("libggml.so", "libggml.so.0", "libggml.dylib")
_OBJECT_HEADER = 32  # the bytes ahead of each tensor in a context


class TensorFields(ctypes.Structure):
    """`struct ggml_tensor`. `ne` are sizes and `nb` byte strides, the innermost axis first."""

    _fields_ = (
        ("type", c_int),
        ("buffer", c_void_p),
        ("ne", c_int64 * 4),
        ("nb", c_size_t * 4),
        ("op", c_int),
        ("op_params", c_int32 * 16),
        ("flags", c_int32),
        ("src", c_void_p * 10),
        ("view_src", c_void_p),
        ("view_offs", c_size_t),
        ("data", c_void_p),
        ("name", c_char * 64),
        ("extra", c_void_p),
        ("padding", c_char * 8),
    )


class ContextParameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


TENSOR = ctypes.POINTER(TensorFields)

# Each function's result, then its parameters.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "commit": (c_char_p,),
    "init": (c_void_p, ContextParameters),
    "free": (None, c_void_p),
    "tensor_overhead": (c_size_t,),
    "graph_overhead_custom": (c_size_t, c_size_t, c_bool),
    "type_name": (c_char_p, c_int),
    "type_size": (c_size_t, c_int),
    "blck_size": (c_int64, c_int),
    "new_tensor_4d": (TENSOR, c_void_p, c_int, *[c_int64] * 4),
    "nbytes": (c_size_t, TENSOR),
    "op_desc": (c_char_p, TENSOR),
    "is_contiguous": (c_bool, TENSOR),
    "is_contiguous_1": (c_bool, TENSOR),
    "is_transposed": (c_bool, TENSOR),
    "mul_mat_set_prec": (None, TENSOR, c_int),
    "flash_attn_ext_set_prec": (None, TENSOR, c_int),
    "flash_attn_ext_add_sinks": (None, TENSOR, TENSOR),
    "new_graph_custom": (c_void_p, c_void_p, c_size_t, c_bool),
    "build_forward_expand": (None, c_void_p, TENSOR),
    "backend_load_all_from_path": (None, c_char_p),
    "backend_dev_count": (c_size_t,),
    "backend_dev_get": (c_void_p, c_size_t),
    "backend_dev_name": (c_char_p, c_void_p),
    "backend_dev_description": (c_char_p, c_void_p),
    "backend_dev_type": (c_int, c_void_p),
    "backend_dev_init": (c_void_p, c_void_p, c_char_p),
    "backend_dev_supports_op": (c_bool, c_void_p, TENSOR),
    "backend_dev_buffer_type": (c_void_p, c_void_p),
    "backend_dev_backend_reg": (c_void_p, c_void_p),
    "backend_reg_get_proc_address": (c_void_p, c_void_p, c_char_p),
    "backend_buft_is_host": (c_bool, c_void_p),
    "backend_cpu_buffer_from_ptr": (c_void_p, c_void_p, c_size_t),
    "backend_alloc_ctx_tensors": (c_void_p, c_void_p, c_void_p),
    "backend_buffer_free": (None, c_void_p),
    "backend_tensor_set": (None, TENSOR, c_void_p, c_size_t, c_size_t),
    "backend_tensor_get": (None, TENSOR, c_void_p, c_size_t, c_size_t),
    "backend_graph_compute": (c_int, c_void_p, c_void_p),
}


def locate() -> str:
    """What to load. Raises `Unavailable` if there is no libggml."""
    if named := os.environ.get(VARIABLE):
        path = Path(named).expanduser()
        if found := path if path.is_file() else _library_in([path, path / "lib", path / "bin"]):
            return str(found.absolute())
        raise kg.Unavailable(f"there is no libggml at {named}: {HOW_TO_ENABLE}")
    prefixes = [sys.prefix, os.environ.get("CONDA_PREFIX")]
    folders = [Path(prefix, "lib") for prefix in prefixes if prefix]
    if program := shutil.which("llama-cli"):
        beside = Path(program).resolve().parent
        folders += [beside, beside.parent / "lib"]
    if installed := _library_in(folders) or ctypes.util.find_library("ggml"):
        return str(installed)
    raise kg.Unavailable(f"libggml was not found: {HOW_TO_ENABLE}")


def _library_in(folders: list[Path]) -> Path | None:
    candidates = (folder / name for folder in folders for name in _FILE_NAMES)
    return next(filter(Path.is_file, candidates), None)


@cache
def library() -> ctypes.CDLL:
    """Symbols of libggml-base resolve through it too, since libggml depends on that."""
    path = locate()
    try:
        loaded = ctypes.CDLL(path)
        for name, (result, *parameters) in _PROTOTYPES.items():
            function = getattr(loaded, f"ggml_{name}")
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise kg.Unavailable(f"{path} is not a usable libggml ({error}): {HOW_TO_ENABLE}") from None
    if loaded.ggml_tensor_overhead() != _OBJECT_HEADER + ctypes.sizeof(TensorFields):
        raise kg.Unavailable(f"{path} lays out its tensors otherwise than ggml 0.12 does")
    if not loaded.ggml_backend_dev_count():  # a build whose devices are libraries of their own
        loaded.ggml_backend_load_all_from_path(bytes(Path(path).parent))
    return loaded
