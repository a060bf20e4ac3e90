"""IM2COL. It has a row for each patch, where we have a column."""

import ctypes

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph


@backend.kernel("im2col", dtypes=["f32", "f16"])
def im2col(
    x: kg.Array,
    *,
    kernel: tuple[int, ...],
    stride: tuple[int, ...],
    padding: tuple[int, ...],
    dilation: tuple[int, ...],
    out_dtype: str | None,
    out: kg.Array,
) -> None:
    source, target = kg.dtype_name(x.dtype), kg.dtype_name(out.dtype)
    tensors.require(target in ("f16", source), f"has no IM2COL from {source} to {target}")
    # The width's value comes first. In one dimension the height's must be zero.
    options = [each for pair in (stride, padding, dilation) for each in (*pair[::-1], 0)[:2]]
    with Graph() as graph:
        image = graph.tensor(x)
        tensors.require_dense_rows(x=image)
        weights = graph.blank("f16", *kernel[::-1], x.shape[1])  # only their shape is used
        is_2d = ctypes.c_bool(len(kernel) == 2)
        patches = graph.apply(
            "im2col", weights, image, *options, is_2d, tensors.type_number(target)
        )
        graph.compute(patches, out.mT)
