"""FLASH_ATTN_EXT, called as llama.cpp calls it: with f32 queries, and one f16 mask from the host.

It works out ALiBi's slopes itself, so it cannot take a case's. Its result is `[B,Lq,Hq,Dv]`.
"""

import numpy as np

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph
from kernelgauge.backends.ggml.library import library

# From this many queries on, with a head that fills whole vectors, the CPU works in f32 tiles.
_TILED_QUERIES, _WIDEST_VECTOR = 64, 16


def _precision(q: kg.Array, v: kg.Array, kv_format: str | None) -> kg.Precision:
    """Outside the tiles, q is converted to k's type, and an f16 v is summed in f16."""
    if kv_format:
        return kg.Precision(operands="q8")
    dtype = kg.dtype_name(v.dtype)
    tiled = dtype != "bf16" and q.shape[2] >= _TILED_QUERIES and v.shape[3] % _WIDEST_VECTOR == 0
    if tiled or dtype == "f32":
        return kg.Precision()
    return kg.Precision(
        operands="stored" if q.dtype == v.dtype else dtype,
        accumulate="f16" if dtype == "f16" else "f32",
    )


def _one_mask(
    queries: int, keys: int, mask: kg.Array | None, causal: bool, window: int | None
) -> kg.Array:
    """Contiguous f16 with every row and column. Nothing is rounded in making it."""
    if mask is None:
        mask = np.zeros((), np.float16)
    elif mask.dtype == np.bool_:
        mask = np.where(mask, np.float16(0), np.float16(-np.inf))
    tensors.require(mask.dtype == np.float16, "asserts an f16 mask")
    positions, key = np.arange(keys - queries, keys)[:, None], np.arange(keys)
    visible = np.ones((queries, keys), np.bool_)
    if causal:
        visible &= key <= positions
    if window is not None:
        visible &= key > positions - window
    return np.ascontiguousarray(np.where(visible, mask, np.float16(-np.inf)))


@backend.kernel("attention", dtypes=[*tensors.FLOATS, "q8_0", "q4_0"], precision=_precision)
def attention(
    q: kg.Array,
    k: kg.Array,
    v: kg.Array,
    *,
    scale: float,
    causal: bool,
    window: int | None,
    mask: kg.Array | None,
    softcap: float | None,
    sinks: kg.Array | None,
    kv_format: str | None,
    out_dtype: str | None,
    out: kg.Array,
) -> None:
    with Graph() as graph:
        queries, keys, values = graph.tensor(q), *(graph.tensor(x, kv_format) for x in (k, v))
        if q.dtype != np.float32:
            queries = graph.apply("cast", queries, tensors.type_number("f32"))
        tensors.require_dense_rows(q=queries, k=keys, v=values)
        added = None
        if mask is not None or causal or window is not None:
            added = graph.tensor(_one_mask(q.shape[2], k.shape[2], mask, causal, window))
        result = graph.apply(
            "flash_attn_ext", queries, keys, values, added, float(scale), 0.0, float(softcap or 0)
        )
        library().ggml_flash_attn_ext_set_prec(result, tensors.PRECISION_F32)
        if sinks is not None:
            library().ggml_flash_attn_ext_add_sinks(result, graph.tensor(sinks))
        graph.compute(result, out.swapaxes(1, 2))
