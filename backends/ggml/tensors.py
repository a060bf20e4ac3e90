"""ggml's tensors: their types, their layout, and the layouts that its ops insist on.

ggml aborts the process on a failed assertion, and `supports_op` does not foresee most of them. So
each kernel states its op's assertions with the `require` functions before it builds the op.
"""

from typing import Any, TypeAlias

import kernelgauge as kg
from kernelgauge.backends.ggml.library import library

Tensor: TypeAlias = Any  # a pointer to `TensorFields`

FLOATS = ("f32", "f16", "bf16")
# These numbers are part of the GGUF file format, so they never change.
_SCALAR_TYPES = {"f32": 0, "f16": 1, "bf16": 30, "i32": 26}
BLOCK_TYPES = {
    "q4_0": 2,
    "q4_1": 3,
    "q5_0": 6,
    "q5_1": 7,
    "q8_0": 8,
    "iq4_nl": 20,
    "mxfp4": 39,
    "nvfp4": 40,
}
PRECISION_F32 = 10  # asks a device not to accumulate in f16


def type_number(name: str) -> int:
    if name in _SCALAR_TYPES:
        return _SCALAR_TYPES[name]
    # An older library would index past the end of its table of types.
    known = name in BLOCK_TYPES and hasattr(library(), f"dequantize_row_{name}")
    require(known, f"has no type {name}")
    return BLOCK_TYPES[name]


def geometry(array: kg.Array, number: int) -> tuple[list[int], list[int]]:
    """The array's four sizes and byte strides, innermost first, as ggml would have its view."""
    ggml = library()
    sizes, strides = list(array.shape[::-1]), list(array.strides[::-1])
    item, block = ggml.ggml_type_size(number), ggml.ggml_blck_size(number)
    if block > 1:
        require(strides[0] == 1 or not array.size, "cannot stride within a block")
        sizes[0] //= item
    if block > 1 or sizes[0] <= 1 or not array.size:
        strides[0] = item
    while len(sizes) < 4:
        strides.append(max(size * stride for size, stride in zip(sizes, strides, strict=True)))
        sizes.append(1)
    sizes[0] *= block
    return sizes, strides


def require(condition: object, lack: str) -> None:
    if not condition:
        raise kg.Unsupported(f"ggml {lack}")


def require_contiguous(**tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        require(library().ggml_is_contiguous(tensor), f"asserts that {name} is contiguous")


def require_even_rows(**tensors: Tensor) -> None:
    """Rows that are dense, and all the same distance apart."""
    for name, tensor in tensors.items():
        fits = library().ggml_is_contiguous_1(tensor)
        require(fits, f"asserts that the rows of {name} are dense and evenly spaced")


def require_dense_rows(**tensors: Tensor) -> None:
    for name, tensor in tensors.items():
        fields = tensor.contents
        dense = fields.nb[0] == library().ggml_type_size(fields.type)
        require(dense, f"asserts that the rows of {name} are dense")
