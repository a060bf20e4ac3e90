"""ACC, which is given its view of x as byte strides and an offset."""

import ctypes

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph

_LARGEST_PARAMETER = 2**31 - 1


@backend.kernel("acc", dtypes=["f32"])
def acc(
    x: kg.Array, y: kg.Array, *, start: tuple[int, ...], step: tuple[int, ...], out: kg.Array
) -> None:
    tensors.require(step[-1] == 1 or y.shape[-1] == 1, "has no step along the last axis in ACC")
    with Graph() as graph:
        whole, part = graph.tensor(x), graph.tensor(y)
        tensors.require_contiguous(x=whole)
        tensors.require_dense_rows(y=part)
        strides = x.itemsize * np.cumprod([1, *x.shape[:0:-1]])
        outer = [*(strides * step[::-1])[1:], *[x.nbytes] * (4 - x.ndim)]
        view = [*outer, strides @ start[::-1]]
        tensors.require(max(view) <= _LARGEST_PARAMETER, "keeps ACC's strides in 32 bits")
        arguments = (whole, part, *(ctypes.c_size_t(int(each)) for each in view))
        if out is x:
            graph.run(graph.apply("acc_inplace", *arguments), out)
        else:
            graph.compute(graph.apply("acc", *arguments), out)
