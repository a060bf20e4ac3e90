"""The kernel calls that a model makes in inference, as cases and benchmarks for `--model`.

A model fixes the widths. How many tokens go through them is a `Scale`.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.models import Model

_TILE = 256
_WINDOWED_QUERIES = 67
_FURTHEST_POSITION = 131071
# Besides plain data, the kinds that make one wrong term or one wrong tail large.
_SHARP = ("needle", "exact", "low")
_GATES = {"silu": "swiglu", "gelu": "geglu", "gelu_tanh": "geglu_tanh"}


@dataclass(frozen=True)
class Scale:
    """tokens: of a prefill. keys: in a decode step's cache. values: in one operand, at most."""

    tokens: int
    keys: int
    values: float = math.inf

    def copies(self, count: int, values_each: int, least: int = 1) -> int:
        """How many of `count` independent heads or experts fit."""
        return max(least, int(min(count, self.values / values_each)))

    def rows(self, count: int, values_each: int) -> int:
        """How many of a matrix's rows fit, with the same tail as all of them have."""
        fitting = self.copies(count, values_each)
        return min(count, max(fitting // _TILE, 1) * _TILE + count % _TILE)


_CHECKS = {
    "quick": Scale(tokens=67, keys=1031, values=1 << 21),
    "full": Scale(tokens=259, keys=4099, values=1 << 24),
    "huge": Scale(tokens=259, keys=32771),
}
_ON_A_GPU = Scale(tokens=2048, keys=8192)
_ON_A_CPU = Scale(tokens=64, keys=512, values=1 << 21)


@dataclass(frozen=True)
class Workload:
    op: str
    name: str
    axes: dict[str, Any]


def _attention(model: Model, scale: Scale) -> Iterator[Workload]:
    tokens, keys = (min(length, model.context or length) for length in (scale.tokens, scale.keys))
    biases = {"softcap": model.softcap, "alibi": model.alibi}
    heads = {"kv_heads": model.kv_heads, "ratio": model.ratio}
    prefill = heads | {"dk": model.key_size, "dv": model.value_size, "gain": round(model.gain, 4)}
    decode = prefill
    if model.latent:  # the projections are absorbed, and all heads read the one latent cache
        size = model.latent + model.rotary
        gain = round(model.gain * math.sqrt(size / model.key_size), 4)
        decode = {"kv_heads": 1, "ratio": model.heads, "dk": size, "dv": model.latent, "gain": gain}

    def step(name: str, shape: dict[str, Any], lq: int, lk: int, window: int = 0) -> Workload:
        axes = shape | biases | {"batch": 1, "lq": lq, "lk": lk, "window": window}
        axes |= {"causal": model.causal and lq > 1, "sinks": model.sinks}
        if window:  # the keys must outnumber it however long it is, so heads give way
            axes["kv_heads"] = scale.copies(shape["kv_heads"], lk * max(shape["dk"], lq))
        return Workload("attention", name, axes)

    yield step("prefill", prefill, tokens, tokens)
    if not model.causal:
        return
    yield step("decode", decode, 1, keys)
    sequences = {"batch": 4, "lk": max(keys // 4, 1)}
    yield Workload("paged_attention", "decode", decode | biases | sequences)
    if model.window:
        past = model.window + tokens
        yield step("windowed prefill", prefill, min(tokens, _WINDOWED_QUERIES), past, model.window)
        yield step("windowed decode", decode, 1, max(keys, past), model.window)


def _positions(model: Model, scale: Scale) -> Iterator[Workload]:
    if model.alibi:
        yield Workload("alibi_slopes", "slopes", {"heads": model.heads})
    if not model.rotary:
        return
    size = model.rotary if model.latent else model.key_size
    axes = {"batch": 1, "heads": model.heads, "tokens": scale.tokens, "size": size}
    axes |= {"kept": size - model.rotary, "interleaved": model.interleaved}
    yield Workload("rope", "queries", axes)
    yarn = model.rope_scaling == "yarn" and model.rope_factor > 1
    angles = {
        "last": max(min(model.context - 1, _FURTHEST_POSITION), 1) if model.context else scale.keys,
        "base": model.rope_base,
        "frequency_scale": 1 / model.rope_factor if yarn or model.rope_scaling == "linear" else 1.0,
        "divisors": model.rope_scaling in ("llama3", "longrope", "su"),
        "yarn": yarn,
        "magnitude": round(1 + 0.1 * math.log(model.rope_factor), 4) if yarn else 1.0,
    }
    yield Workload("rope_positions", "queries", axes | angles)


def _weights(model: Model) -> dict[str, tuple[int, int]]:
    """Each dense matrix's outputs and inputs. One that the model lacks has a size of 0."""
    hidden, latent = model.hidden, model.latent
    return {
        "query compression": (model.query_latent, hidden),
        "query projection": (model.heads * model.key_size, model.query_latent or hidden),
        "key projection": (
            latent + model.rotary if latent else model.kv_heads * model.key_size,
            hidden,
        ),
        "KV expansion": (model.heads * (model.key_size - model.rotary + model.value_size), latent),
        "output projection": (hidden, model.heads * model.value_size),
        "up projection": (model.intermediate, hidden),
        "down projection": (hidden, model.intermediate),
        "router": (model.experts, hidden),
        "logits": (model.vocabulary, hidden),
    }


def _products(model: Model, scale: Scale) -> Iterator[Workload]:
    experts = {"up": (model.expert_size, model.hidden), "down": (model.hidden, model.expert_size)}
    for phase, tokens in (("decode", 1), ("prefill", scale.tokens)):
        for name, (m, k) in _weights(model).items():
            if m and k and (name, phase) != ("logits", "prefill"):  # only the last token has logits
                axes = {"m": scale.rows(m, k), "n": tokens, "k": k, "b": "transposed"}
                yield Workload("matmul", f"{name}, {phase}", axes)
        for name, (m, k) in experts.items() if model.experts else ():
            count = scale.copies(model.experts, _TILE * k, least=model.experts_used)
            axes = {"experts": count, "used": model.experts_used, "tokens": tokens}
            axes |= {"m": scale.rows(m, count * k), "k": k, "shared": name == "up"}
            yield Workload("matmul_moe", f"experts' {name} projection, {phase}", axes)


def _rows(model: Model, scale: Scale) -> Iterator[Workload]:
    for width in filter(None, dict.fromkeys((model.hidden, model.latent, model.query_latent))):
        axes: dict[str, Any] = {"rows": scale.tokens, "cols": width, "eps": model.eps}
        yield Workload(model.norm, f"norm of {width}", axes)
    residual = {"rows": scale.tokens, "cols": model.hidden}
    yield Workload("binary", "residual", residual | {"function": "add"})
    for width in filter(None, dict.fromkeys((model.intermediate, model.expert_size))):
        name, axes = f"activation of {width}", {"rows": scale.tokens, "cols": width}
        if model.gated and model.activation in _GATES:
            yield Workload("binary", name, axes | {"function": _GATES[model.activation]})
        elif model.activation in ("gelu", "gelu_tanh"):
            yield Workload("gelu", name, axes | {"approximate": model.activation != "gelu"})
        elif model.activation == "relu":
            yield Workload("unary", name, axes | {"function": "relu"})
    if model.experts:
        yield Workload("softmax", "router", {"rows": scale.tokens, "cols": model.experts})
    if model.vocabulary:
        yield Workload("softmax", "sampling", {"rows": 4, "cols": model.vocabulary})


def _workloads(model: Model, scale: Scale) -> Iterator[Workload]:
    for part in (_attention, _positions, _products, _rows):
        yield from part(model, scale)


def _case(op: kg.Op[Any], workload: Workload, dtype: str) -> kg.Case:
    dtypes = {"dtype": dtype} if hasattr(op.case, "dtype") else {}
    if op.name == "matmul_moe":  # which has no f32 weights
        dtypes["weights"] = "f16" if dtype == "f32" else dtype
    case: kg.Case = op.case(**workload.axes, **dtypes)
    return case


def ops(model: Model) -> set[str]:
    return {workload.op for workload in _workloads(model, _ON_A_CPU)}


def cases(op: kg.Op[Any], model: Model, tier: str) -> list[kg.Case]:
    """Every dtype, as weights are often served in another, and sharp data in the model's own."""
    kinds = [kind for kind in _SHARP if kind in op.axis_values("quick").get("data", ())]
    found: list[Any] = []
    for workload in _workloads(model, _CHECKS[tier]):
        if workload.op == op.name:
            own: Any = _case(op, workload, model.dtype)
            found += [own, *(replace(own, data=kind) for kind in kinds)]
            found += [_case(op, workload, dtype) for dtype in draw.FLOAT_DTYPES]
    return [case for case in dict.fromkeys(found) if case.valid()]


def benchmarks(op: kg.Op[Any], model: Model) -> list[kg.Benchmark[Any]]:
    pairs = zip(_workloads(model, _ON_A_GPU), _workloads(model, _ON_A_CPU), strict=True)
    return [
        kg.Benchmark(whole.name, _case(op, whole, model.dtype), _case(op, small, model.dtype))
        for whole, small in pairs
        if whole.op == op.name
    ]
