"""A ggml graph over a case's arrays, built and computed once.

A device that computes in ordinary memory works on the arrays where they lie, so the guards see
all that it does. Any other gets a copy of each array's whole span, with its strides and its gaps.
"""

import ctypes
from contextlib import ExitStack
from typing import Any

import kernelgauge as kg
from kernelgauge.backends.ggml.device import open_device
from kernelgauge.backends.ggml.library import TENSOR, ContextParameters, library
from kernelgauge.backends.ggml.tensors import Tensor, geometry, require, type_number

_MOST_TENSORS = 32
_BUFFER_ALIGNMENT = 64


class Graph(ExitStack):
    """Leaving its `with` block frees all that ggml allocated for it."""

    def __init__(self) -> None:
        super().__init__()
        self._ggml = ggml = library()
        self._device = open_device()
        size = _MOST_TENSORS * ggml.ggml_tensor_overhead()
        size += ggml.ggml_graph_overhead_custom(_MOST_TENSORS, False)
        self._context = ctypes.c_void_p(ggml.ggml_init(ContextParameters(size, None, True)))
        self.callback(ggml.ggml_free, self._context)
        self._arrays: list[tuple[Tensor, kg.Array]] = []

    def blank(self, dtype: str, *sizes: int) -> Tensor:
        """A contiguous tensor with these sizes, innermost first, and no values."""
        padded = (*sizes, 1, 1, 1)[:4]
        return self._ggml.ggml_new_tensor_4d(self._context, type_number(dtype), *padded)

    def tensor(self, array: kg.Array, block_format: str | None = None) -> Tensor:
        """The array, with its own strides. Its last axis is ggml's first."""
        dtype = block_format or kg.dtype_name(array.dtype)
        sizes, strides = geometry(array, type_number(dtype))
        tensor = self.blank(dtype, *sizes)
        tensor.contents.nb[:] = strides
        self._place(tensor, array)
        return tensor

    def apply(self, op: str, *arguments: Any) -> Tensor:
        """`ggml_<op>` of tensors, None, Python numbers (as int and float) and ctypes values."""
        function = getattr(self._ggml, f"ggml_{op}")
        function.restype = TENSOR
        converted = (
            ctypes.c_float(each) if isinstance(each, float) else each for each in arguments
        )
        node = function(self._context, *converted)
        if not self._ggml.ggml_backend_dev_supports_op(self._device.handle, node):
            tensors = (each.contents for each in arguments if isinstance(each, TENSOR))
            types = ", ".join(self._ggml.ggml_type_name(each.type).decode() for each in tensors)
            name = self._ggml.ggml_op_desc(node).decode()
            require(False, f"does not support this {name} of {types} on {self._device.name}")
        return node

    def compute(self, result: Tensor, out: kg.Array) -> None:
        """Compute a tensor of out's shape into `out`.

        An op's result is always contiguous and mostly f32. If `out` is otherwise, ggml's CPY
        takes it there, as it does into llama.cpp's KV cache.
        """
        fields = result.contents
        if out.flags.c_contiguous and fields.type == type_number(kg.dtype_name(out.dtype)):
            self._place(result, out)
            self.run(result, out)
        else:
            self.copy(result, out)

    def copy(self, source: Tensor, out: kg.Array, block_format: str | None = None) -> None:
        self.run(self.apply("cpy", source, self.tensor(out, block_format)), out)

    def run(self, result: Tensor, out: kg.Array) -> None:
        """Compute a tensor that lies where `out` does."""
        ggml, backend = self._ggml, self._device.backend
        if not out.size:
            return
        graph = ggml.ggml_new_graph_custom(self._context, _MOST_TENSORS, False)
        ggml.ggml_build_forward_expand(graph, result)
        self.callback(
            ggml.ggml_backend_buffer_free,
            ggml.ggml_backend_alloc_ctx_tensors(self._context, backend),
        )
        if any(self._lacks_memory(node) for node in self._nodes(result)):
            raise MemoryError(f"ggml cannot allocate the graph on {self._device.name}")
        if not self._device.is_host:
            for tensor, array in self._arrays:
                ggml.ggml_backend_tensor_set(tensor, array.ctypes.data, 0, ggml.ggml_nbytes(tensor))
        if status := ggml.ggml_backend_graph_compute(backend, graph):
            raise RuntimeError(f"ggml_backend_graph_compute returned {status}")
        if not self._device.is_host:
            ggml.ggml_backend_tensor_get(result, out.ctypes.data, 0, ggml.ggml_nbytes(result))

    def _nodes(self, node: Tensor) -> list[Tensor]:
        """The node and all that it is computed from."""
        own = ctypes.addressof(node.contents)  # a CPY lists itself as a source
        sources = (ctypes.cast(each, TENSOR) for each in node.contents.src if each and each != own)
        return [node, *(each for source in sources for each in self._nodes(source))]

    def _lacks_memory(self, node: Tensor) -> bool:
        return not node.contents.data and self._ggml.ggml_nbytes(node) > 0

    def _place(self, tensor: Tensor, array: kg.Array) -> None:
        self._arrays.append((tensor, array))
        if self._device.is_host:
            address = array.ctypes.data
            lead = address % _BUFFER_ALIGNMENT
            span = lead + self._ggml.ggml_nbytes(tensor)
            buffer = self._ggml.ggml_backend_cpu_buffer_from_ptr(address - lead, span)
            self.callback(self._ggml.ggml_backend_buffer_free, buffer)
            tensor.contents.buffer, tensor.contents.data = buffer, address
