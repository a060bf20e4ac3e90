"""Python values to the bytes of a kernel's parameters, checked against its C++ signature."""

import ctypes
import operator
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate
from typing import Any

import numpy as np

from kernelgauge.cuda.runtime import tensor
from kernelgauge.cuda.tensors import MAX_AXES, VECTOR_BYTES, Tensor, ceil_div

# In the order of `kg::DType`. Its next value stands for any other type, which is not checked.
_DTYPES = ("f32", "f16", "bf16", "e4m3", "e5m2", "i32", "u8", "bool")
_TENSOR = struct.Struct(f"{2 * MAX_AXES}qQ")
_WORD = struct.Struct("q")


class Kind(IntEnum):
    """Mirrors `kg::Kind`."""

    STRUCT = 0
    SIGNED = 1
    UNSIGNED = 2
    FLOAT = 3
    BOOL = 4
    POINTER = 5
    TENSOR = 6
    ANY_TENSOR = 7
    TENSOR_LIST = 8


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    dtype: str | None  # of a pointer's or a tensor's elements
    size: int

    def pack(self, value: Any) -> bytes:
        match self.kind:
            case Kind.TENSOR:
                return _pack_tensor(self._tensor(value))
            case Kind.SIGNED | Kind.UNSIGNED:
                signed = self.kind is Kind.SIGNED
                return operator.index(value).to_bytes(self.size, "little", signed=signed)
            case Kind.FLOAT:
                return struct.pack("f" if self.size == 4 else "d", value)
            case Kind.BOOL:
                return bytes([bool(value)])
            case Kind.POINTER:
                return struct.pack("Q", self._tensor(value).address)
            case Kind.ANY_TENSOR:
                found = self._tensor(value)
                return _pack_tensor(found) + _WORD.pack(_DTYPES.index(found.dtype))
            case Kind.TENSOR_LIST:
                return self._pack_list(value)
            case Kind.STRUCT:
                return self._pack_struct(value)

    def _tensor(self, value: Any) -> Tensor:
        if value is None:
            return Tensor(0, "f32", (), ())
        found = tensor(value)
        if self.dtype not in (None, found.dtype):
            raise TypeError(f"the kernel takes {self.dtype} elements, not {found.dtype}")
        return found

    def _pack_list(self, values: Sequence[Any]) -> bytes:
        capacity = self.size // _TENSOR.size
        if len(values) > capacity:
            raise ValueError(f"the list holds {capacity} tensors, not {len(values)}")
        items = b"".join(_pack_tensor(self._tensor(value)) for value in values)
        return items.ljust(capacity * _TENSOR.size, b"\0") + _WORD.pack(len(values))

    def _pack_struct(self, value: Any) -> bytes:
        packed = _lay_out(value)[0] if isinstance(value, tuple) else memoryview(value).tobytes()
        if len(packed) != self.size:
            raise TypeError(f"the kernel's struct has {self.size} bytes, not {len(packed)}")
        return packed


def _pack_tensor(value: Tensor) -> bytes:
    missing = MAX_AXES - value.ndim
    if missing < 0:
        raise ValueError(f"a tensor has at most {MAX_AXES} axes, not {value.ndim}")
    return _TENSOR.pack(
        *(1,) * missing, *value.shape, *(0,) * missing, *value.strides, value.address
    )


def _lay_out(value: Any) -> tuple[bytes, int]:
    """A struct's bytes and alignment. C++ does not reveal members' types, so the values decide."""
    if isinstance(value, tuple):
        packed, widest = b"", 1
        for member, alignment in map(_lay_out, value):
            packed += bytes(-len(packed) % alignment) + member
            widest = max(widest, alignment)
        return packed + bytes(-len(packed) % widest), widest
    if isinstance(value, np.generic):
        return value.tobytes(), value.itemsize
    for kind, code in ((bool, "?"), (int, "q"), (float, "f")):
        if isinstance(value, kind):
            return struct.pack(code, value), struct.calcsize(code)
    return Parameter(Kind.TENSOR, None, _TENSOR.size).pack(value), _WORD.size


def _parse(signature: str) -> list[Parameter]:
    """Each `Lj<n>E` in the mangled name is one code from signature.cuh."""
    codes = map(int, re.findall(r"Lj(\d+)E", signature))
    dtypes = dict(enumerate(_DTYPES))
    return [Parameter(Kind(code & 15), dtypes.get(code >> 4 & 15), code >> 8) for code in codes]


class Arguments:
    """The memory that one kernel's launches read their arguments from."""

    def __init__(self, name: str, signature: str) -> None:
        self._name = name
        self._parameters = _parse(signature)
        sizes = [ceil_div(item.size, VECTOR_BYTES) * VECTOR_BYTES for item in self._parameters]
        *self._offsets, total = accumulate(sizes, initial=0)
        self._storage = (ctypes.c_ubyte * total)()
        self._bytes = memoryview(self._storage).cast("B")
        start = ctypes.addressof(self._storage)
        self._pointers = (ctypes.c_void_p * len(sizes))(*(start + at for at in self._offsets))

    def fill(self, values: Sequence[Any]) -> int:
        """Returns the address of the array of pointers, which holds until the next call."""
        if len(values) != len(self._parameters):
            raise TypeError(
                f"{self._name} takes {len(self._parameters)} arguments, not {len(values)}"
            )
        for index, (parameter, at) in enumerate(zip(self._parameters, self._offsets, strict=True)):
            try:
                self._bytes[at : at + parameter.size] = parameter.pack(values[index])
            except (TypeError, ValueError, OverflowError, struct.error) as error:
                expected = f"{parameter.kind.name.lower()}, {parameter.size} bytes"
                raise TypeError(
                    f"argument {index + 1} of {self._name} ({expected}): {error}"
                ) from None
        return ctypes.addressof(self._pointers)
