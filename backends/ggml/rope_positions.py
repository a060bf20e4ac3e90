"""ROPE, on `[B,S,H,D]`. ggml has no form that takes tables of angles."""

import math

import kernelgauge as kg
from kernelgauge.backends.ggml import backend, tensors
from kernelgauge.backends.ggml.graph import Graph

_INTERLEAVED, _HALVES = 0, 2
_CONTEXT = 4096  # any length will do, as only its ratio to the turns counts


def _turns(pair: float, rotary_dim: int, base: float) -> float:
    """How often a pair turns within the context: ggml's way to name an end of YaRN's ramp."""
    return float(_CONTEXT / (2 * math.pi * base ** (2 * pair / rotary_dim)))


@backend.kernel("rope_positions", dtypes=["f32", "f16"])
def rope_positions(
    x: kg.Array,
    positions: kg.Array,
    *,
    interleaved: bool,
    rotary_dim: int,
    base: float,
    frequency_scale: float,
    frequency_divisors: kg.Array | None,
    yarn: tuple[float, float] | None,
    magnitude: float,
    out: kg.Array,
) -> None:
    tensors.require(x.shape[-1] % 2 == 0, "takes only an even head size")
    fast = slow = 1.0
    if yarn is not None:
        low, high = yarn
        whole = low % 1 == high % 1 == 0 <= low and high < rotary_dim
        tensors.require(whole, "starts and ends YaRN's ramp on whole pairs")
        # ggml rounds the ends outward, and applies YaRN's usual magnitude by itself.
        fast, slow = _turns(low + 0.5, rotary_dim, base), _turns(high - 0.5, rotary_dim, base)
        magnitude /= 1 - 0.1 * math.log(frequency_scale)
    with Graph() as graph:
        vectors, places, divisors = graph.tensor(x.swapaxes(1, 2)), graph.tensor(positions), None
        tensors.require_dense_rows(x=vectors, positions=places)
        if frequency_divisors is not None:
            divisors = graph.tensor(frequency_divisors)
            tensors.require_dense_rows(frequency_divisors=divisors)
        mode = _INTERLEAVED if interleaved else _HALVES
        factors = map(float, (base, frequency_scale, yarn is not None, magnitude, fast, slow))
        result = graph.apply(
            "rope_ext", vectors, places, divisors, int(rotary_dim), mode, _CONTEXT, *factors
        )
        graph.compute(result, out.swapaxes(1, 2))
