"""The axes of an attention case, and the call that they stand for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references import blocks
from kernelgauge.references.attention import attention_at
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.suites import _attention, _masks
from kernelgauge.suites._attention_traits import Traits

FP8 = ("e4m3", "e5m2")
_SAMPLED_QUERIES = 12


@dataclass(frozen=True, kw_only=True)
class Attention(Traits, kg.Case):
    """A window or softcap of 0 is none. `kv` is the format of k and v, if it is not q's."""

    batch: int = 2
    kv_heads: int = 2
    ratio: int = 1
    lq: int = 5
    lk: int = 37
    dk: int = 64
    dv: int = 64
    dtype: str = "f16"
    kv: str = "same"
    data: str = "normal"
    gain: float = 1.3
    causal: bool = False
    window: int = 0
    softcap: float = 0.0
    alibi: bool = False
    mask: str = "none"
    mask_form: str = "bhqk"
    hiding: str = "some"
    sinks: bool = False
    lse: bool = False
    out_dtype: str = "same"
    q: str = "contiguous"
    k: str = "contiguous"
    v: str = "contiguous"
    m: str = "contiguous"
    out: str = "contiguous"
    broadcast: str = "heads"  # the axis that a stride of 0 is on

    @property
    def kv_format(self) -> str:
        return self.dtype if self.kv == "same" else self.kv

    @property
    def is_plain_causal(self) -> bool:
        """A causal square with nothing else hidden or added, which libraries have a flag for."""
        biased = self.window > 0 or self.alibi or self.mask != "none"
        return self.causal and self.lq == self.lk > 1 and not biased

    def valid(self) -> bool:
        plain_mask = (self.mask_form, self.hiding, self.m) == ("bhqk", "some", "contiguous")
        narrow = self.kv_format not in draw.FLOAT_DTYPES
        whole_blocks = self.dk % blocks.BLOCK == self.dv % blocks.BLOCK == 0
        whole_rows = {self.k, self.v} <= {*kg.ROW_LAYOUTS, "stride0", "offset2", "far31", "far32"}
        some_hidden = self.mask != "none" or (self.causal and self.lq > self.lk)
        return (
            min(self.batch, self.kv_heads, self.ratio, self.lq, self.lk, self.dk, self.dv) > 0
            and self.gain != 0
            and self.softcap >= 0
            and (self.mask != "none" or plain_mask)
            and (self.mask, self.hiding) != ("bool", "lowest")
            and (self.dtype not in FP8 or (self.kv == "same" and self.out_dtype != "same"))
            and (self.kv not in blocks.BLOCK_BYTES or (whole_blocks and whole_rows))
            # These kinds need the range of at least f16.
            and not (narrow and self.data in ("large", "tiny", "nan"))
            # Whether a NaN query that sees no key gives NaN or zero is left open.
            and not (self.data == "nan" and some_hidden)
        )

    def work(self) -> kg.Work:
        size = kg.DTYPES[self.dtype].itemsize
        kv_size = (
            blocks.BLOCK_BYTES[self.kv] / blocks.BLOCK
            if self.kv in blocks.BLOCK_BYTES
            else kg.DTYPES[self.kv_format].itemsize
        )
        last = np.arange(self.lq) + self.lk - self.lq
        first = np.clip(last - self.window + 1, 0, self.lk) if self.window else np.zeros_like(last)
        seen = int((np.clip(last + 1 if self.causal else self.lk, first, self.lk) - first).sum())
        rows = self.heads * self.lq * size + self.kv_heads * (self.lk - first[0]) * kv_size
        per_row = self.batch * (self.dk + self.dv)
        return kg.Work(int(per_row * rows), 2 * per_row * self.heads * seen, self.dtype)

    def elements(self) -> int:
        rows = self.heads * self.lq + self.kv_heads * self.lk
        return self.batch * (2 * self.heads * self.lq * self.lk + rows * (self.dk + self.dv) // 2)


def inputs(case: Attention, rng: Generator) -> kg.Call:
    scale = _attention.scale_for(case.gain, case.dk, case.data)
    sizes = ("batch", "kv_heads", "ratio", "lq", "lk", "dk", "dv", "window")
    geometry = _attention.Geometry(scale=scale, **{name: getattr(case, name) for name in sizes})
    drawn_as = case.dtype if case.kv_format in draw.FLOAT_DTYPES else "f32"
    arguments: dict[str, Any] = {
        "scale": scale,
        "causal": case.causal,
        "window": case.window or None,
        "softcap": case.softcap or None,
        "return_lse": case.lse,
        "out_dtype": None if case.out_dtype == "same" else case.out_dtype,
    }
    axis = ("batch", "heads").index(case.broadcast)
    drawn = _attention.operands(rng, geometry, case.data, drawn_as)
    for name, values in zip("qkv", drawn, strict=True):
        layout, number_format = getattr(case, name), case.dtype if name == "q" else case.kv_format
        if number_format in blocks.BLOCK_BYTES:
            data = blocks.encode(values, number_format)
            arguments[name] = kg.Tensor(data, layout, axis, format=number_format)
            arguments["kv_format"] = number_format
            continue
        if number_format in FP8:
            factor = arguments[f"{name}_scale"] = fp8_scale(rng, values)
            values = values / np.float32(factor)
        arguments[name] = kg.Tensor(stored(values, number_format), layout, axis)
    arguments.update(_biases(case, rng))

    rows = (case.batch, case.heads, case.lq)
    outputs = {"out": kg.Output((*rows, case.dv), arguments["out_dtype"] or case.dtype, case.out)}
    if case.lse:
        outputs["lse"] = kg.Output(rows, "f32", case.out)
    return kg.Call(arguments, outputs)


def fp8_scale(rng: Generator, values: kg.Array) -> float:
    """One that uses most of e4m3's range, and is another for each operand."""
    peak = float(np.abs(wide(values.flat[:100_000])).max()) or 1.0
    return float(np.float32(peak * rng.uniform(1.5, 3.0) / FLOATS["e4m3"].largest))


def _biases(case: Attention, rng: Generator) -> dict[str, kg.Tensor]:
    biases = {}
    if case.mask != "none":
        whole = (case.batch, case.heads, case.lq, case.lk)
        shape = _masks.broadcast_shape(case.mask_form, "bhqk", whole)
        biases["mask"] = kg.Tensor(_masks.mask(rng, shape, case.mask, case.hiding), case.m)
    if case.alibi:
        biases["alibi"] = kg.Tensor(_masks.slopes(rng, case.heads))
    if case.sinks:  # near the rest of the denominator, so that they take a real share
        level = {"low": -120.0, "high": 120.0}.get(case.data, 0.0)
        level = float(np.clip(level, -case.softcap, case.softcap)) if case.softcap else level
        mean = level + float(np.log(case.lk))
        biases["sinks"] = kg.Tensor(draw.normal(rng, (case.heads,), "f32", spread=1.5, mean=mean))
    return biases


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """A few queries of every head in the last batch entry's last KV group."""
    arguments = call.values()
    q, k, v = (arguments.pop(name) for name in "qkv")
    heads = slice(q.shape[1] - q.shape[1] // k.shape[1], None)
    rows = kg.some_of(rng, q.shape[2], _SAMPLED_QUERIES)
    pick = (slice(-1, None), heads, rows)
    if arguments["mask"] is not None:
        arguments["mask"] = np.broadcast_to(arguments["mask"], (*q.shape[:3], k.shape[2]))[pick]
    for name in ("alibi", "sinks"):
        arguments[name] = None if arguments[name] is None else arguments[name][heads]
    positions = rows + k.shape[2] - q.shape[2]
    return kg.Sample(
        dict.fromkeys(call.results, pick),
        lambda: attention_at(positions, q[pick], k[-1:, -1:], v[-1:, -1:], **arguments),
    )
