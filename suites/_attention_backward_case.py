"""The axes of an attention_backward case, and the call that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.layout import lay_out
from kernelgauge.references.attention_backward import Gradients
from kernelgauge.references.expected import Reference
from kernelgauge.suites import _attention, _masks
from kernelgauge.suites._attention_case import Attention
from kernelgauge.suites._attention_traits import Traits, starts_misaligned

# Those of the forward pass, but for two. Under "needle" dS is zero, and under "exact" dq is.
DATA = tuple(kind for kind in _attention.DATA if kind not in ("needle", "exact"))
# The spread and mean of dy. It makes up for the size of v, as loss scaling does, so that dS stays
# in f16's range. With "large" a column has one sign, so that dv outgrows a narrow accumulator.
_GRADIENTS = {"large": (1 / 256, 1 / 64), "tiny": (256.0, 0.0)}
_SAMPLED = 16
_FORWARD_SIZES = ("batch", "kv_heads", "ratio", "lq", "lk", "dk", "dv", "window")


@dataclass(frozen=True, kw_only=True)
class AttentionBackward(Traits, kg.Case):
    """A window of 0 is none. `hiding` may be "causal": a mask that spells out the triangle."""

    batch: int = 2
    kv_heads: int = 2
    ratio: int = 1
    lq: int = 19
    lk: int = 37
    dk: int = 64
    dv: int = 64
    dtype: str = "f16"
    data: str = "normal"
    gain: float = 1.3
    causal: bool = False
    window: int = 0
    mask: str = "none"
    mask_form: str = "bhqk"
    hiding: str = "some"
    dy: str = "contiguous"
    q: str = "contiguous"
    k: str = "contiguous"
    v: str = "contiguous"
    m: str = "contiguous"
    out_dq: str = "contiguous"
    out_dk: str = "contiguous"
    out_dv: str = "contiguous"

    @property
    def has_misaligned_gradient(self) -> bool:
        view = lay_out((self.batch, self.heads, self.lq, self.dv), self.dtype, self.dy, 1)
        return view.strides[-1] == 1 and starts_misaligned(view)

    @property
    def sizes(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _FORWARD_SIZES}

    @property
    def is_plain_causal(self) -> bool:
        return self.mask == "none" and self._forward().is_plain_causal

    def valid(self) -> bool:
        plain_mask = (self.mask_form, self.hiding, self.m) == ("bhqk", "some", "contiguous")
        return (
            self._forward().valid()
            and (self.mask != "none" or plain_mask)
            and (self.mask, self.hiding) != ("bool", "lowest")
            # f32 cannot hold the log-sum-exp of a row left with only the lowest finite value.
            and not (self.hiding == "lowest" and (self.causal or self.window))
            # A lone query's two targets can be the same key, and then its dS is zero.
            and (self.data, self.lq) != ("twins", 1)
            and (self.hiding != "causal" or self.mask_form.endswith("qk"))
        )

    def work(self) -> kg.Work:
        """The forward pass's two products, and five more."""
        forward = self._forward().work()
        return kg.Work(2 * forward.bytes, 7 * forward.flops // 2, self.dtype)

    def elements(self) -> int:
        return 3 * self._forward().elements()

    def _forward(self) -> Attention:
        return Attention(dtype=self.dtype, gain=self.gain, causal=self.causal, **self.sizes)


def inputs(case: AttentionBackward, rng: Generator) -> kg.Call:
    scale = _attention.scale_for(case.gain, case.dk, case.data)
    geometry = _attention.Geometry(scale=scale, **case.sizes)
    q, k, v = _attention.operands(rng, geometry, case.data, case.dtype)
    spread, mean = _GRADIENTS.get(case.data, (1.0, 0.0))
    dy = draw.normal(rng, (*q.shape[:3], case.dv), case.dtype, spread=spread, mean=mean)
    if mean:
        dy[..., ::2] *= -1  # or else delta would dwarf what it leaves of dP
    tensors = {
        name: kg.Tensor(values, getattr(case, name), axis=1)
        for name, values in (("dy", dy), ("q", q), ("k", k), ("v", v))
    }
    outputs = {f"d{name}": tensors[name].like(getattr(case, f"out_d{name}")) for name in "qkv"}
    if case.mask != "none":
        tensors["mask"] = kg.Tensor(_mask(case, rng), case.m)
    options = {"scale": scale, "causal": case.causal, "window": case.window or None}
    return kg.Call({**tensors, **options}, outputs)


def _mask(case: AttentionBackward, rng: Generator) -> kg.Array:
    whole = (case.batch, case.heads, case.lq, case.lk)
    shape = _masks.broadcast_shape(case.mask_form, "bhqk", whole)
    if case.hiding != "causal":
        return _masks.mask(rng, shape, case.mask, case.hiding)
    mask = _masks.mask(rng, shape, case.mask, "nothing")
    ahead = ~np.tri(case.lq, case.lk, case.lk - case.lq, dtype=bool)
    mask[..., ahead] = False if case.mask == "bool" else -np.inf
    return mask


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """In the last KV group: dq of a few queries, and dk and dv of the last few keys.

    Under a causal mask only the last queries see those keys. Otherwise all queries are needed.
    """
    arguments = call.values()
    dy, q, k, v = (arguments.pop(name) for name in op.operands)
    lq, lk = q.shape[2], k.shape[2]
    last = slice(-1, None)
    rows = np.arange(lq)
    if arguments["causal"]:
        rows = np.union1d(kg.some_of(rng, lq, _SAMPLED), rows[-_SAMPLED:])
    queries = (last, slice(-q.shape[1] // k.shape[1], None), rows)
    if arguments["mask"] is not None:
        arguments["mask"] = np.broadcast_to(arguments["mask"], (*q.shape[:3], lk))[queries]
    keys = slice(-_SAMPLED, None)

    def reference() -> Reference:
        operands = dy[queries], q[queries], k[last, last], v[last, last]
        gradients = Gradients(*operands, rows + lk - lq, **arguments)
        return {"dq": gradients.dq(), "dk": gradients.dk(keys), "dv": gradients.dv(keys)}

    return kg.Sample({"dq": queries, **dict.fromkeys(("dk", "dv"), (last, last, keys))}, reference)
