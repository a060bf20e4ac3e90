"""The references of attention, matmul, softmax and RoPE against PyTorch in float64 and mpmath."""

import mpmath
import numpy as np
import pytest
import torch
from gguf import GGMLQuantizationType, quants

from kernelgauge import registry
from kernelgauge.references.formats import wide
from kernelgauge.trial import Trial


def trials(name, every):
    op = registry.op(name)
    small = [case for case in op.cases("quick") if 0 < case.elements() < 100_000]
    return [Trial(op, case, seed=3) for case in small[::every]]


def doubles(trial):
    return {
        name: torch.tensor(value if value.dtype in (bool, np.uint8) else wide(value))
        if isinstance(value, np.ndarray)
        else value
        for name, value in trial.call.values().items()
    }


def assert_agrees(expected, independent):
    size = np.abs(np.nan_to_num(expected.value, posinf=0, neginf=0)).max(initial=0)
    np.testing.assert_allclose(expected.value, independent, rtol=1e-9, atol=1e-11 * size)


def distances(rows, columns):
    return torch.tensor([[j - (i + columns - rows) for j in range(columns)] for i in range(rows)])


def test_softmax_agrees_with_pytorch():
    for trial in trials("softmax", 3):
        given = doubles(trial)
        logits = given["x"] * given["scale"]
        if given["alibi"] is not None:
            logits = logits + given["alibi"][:, None, None] * distances(*logits.shape[-2:])
        if given["mask"] is not None:
            logits = logits + given["mask"]
        empty = (logits == -torch.inf).all(-1, keepdim=True)
        assert_agrees(trial.expected["out"], logits.softmax(-1).masked_fill(empty, 0))


def test_softmax_agrees_with_mpmath_far_from_zero():
    op = registry.op("softmax")
    trial = Trial(op, op.parse("rows:1-cols:9-data:high"), seed=0)
    with mpmath.workdps(40):
        weights = [mpmath.exp(mpmath.mpf(float(x)) * 0.7) for x in trial.call.values()["x"][0]]
        assert_agrees(trial.expected["out"], [[float(w / sum(weights)) for w in weights]])


def test_matmul_agrees_with_pytorch():
    for trial in trials("matmul", 3):
        given = doubles(trial)
        a, b = given["a"], given["b"]
        if given["grouped"]:
            a = a.repeat_interleave(b.shape[-3] // a.shape[-3], dim=-3)
        assert_agrees(trial.expected["out"], (a.unsqueeze(-1) * b.unsqueeze(-3)).sum(-2))


def test_rope_agrees_with_a_complex_product():
    for trial in (each for each in trials("rope", 3) if each.case.data != "nan"):
        given = doubles(trial)
        x, half = given["x"], given["cos"].shape[-1]
        pairs = x[..., : 2 * half].unflatten(-1, (half, 2) if given["interleaved"] else (2, half))
        pairs = pairs if given["interleaved"] else pairs.transpose(-1, -2)
        turn = torch.complex(given["cos"], given["sin"])
        turned = torch.view_as_real(torch.view_as_complex(pairs.contiguous()) * turn)
        turned = turned if given["interleaved"] else turned.transpose(-1, -2)
        assert_agrees(
            trial.expected["out"], torch.cat([turned.flatten(-2), x[..., 2 * half :]], -1)
        )


def dequantized(given, name):
    values = given[name]
    if name != "q" and given["kv_format"]:
        block_type = GGMLQuantizationType[given["kv_format"].upper()]
        values = torch.tensor(quants.dequantize(values.numpy(), block_type)).double()
    return values * (given[f"{name}_scale"] or 1.0)


def test_attention_agrees_with_pytorch():
    used = set()
    for trial in trials("attention", 1):
        given = doubles(trial)
        used |= trial.needs.options
        q, k, v = (dequantized(given, name) for name in "qkv")
        k, v = (each.repeat_interleave(trial.case.ratio, dim=1) for each in (k, v))
        s = torch.einsum("bhid,bhjd->bhij", q, k) * given["scale"]
        ahead = distances(q.shape[2], k.shape[2])
        if given["softcap"]:
            s = torch.tanh(s / given["softcap"]) * given["softcap"]
        if given["alibi"] is not None:
            s = s + given["alibi"][:, None, None] * ahead
        if (mask := given["mask"]) is not None:
            s = s.masked_fill(~mask, -torch.inf) if mask.dtype == torch.bool else s + mask
        s = s.masked_fill((ahead > 0) & given["causal"], -torch.inf)
        s = s.masked_fill(ahead <= -(given["window"] or 10**9), -torch.inf)
        if given["sinks"] is not None:
            s = torch.cat([s, given["sinks"][:, None, None].expand(*s.shape[:3], 1)], -1)
        p = s.softmax(-1).masked_fill((s == -torch.inf).all(-1, keepdim=True), 0)
        assert_agrees(trial.expected["out"], p[..., : k.shape[2]] @ v)
        if given["return_lse"]:
            assert_agrees(trial.expected["lse"], s.logsumexp(-1))
    assert used == set(registry.op("attention").options)


@pytest.mark.parametrize("lengths", ["lq:9-lk:9", "lq:1-lk:20"])
def test_attention_agrees_with_sdpa(lengths):
    op = registry.op("attention")
    trial = Trial(op, op.parse(f"ratio:3-{lengths}-causal:on"), seed=0)
    q, k, v, scale = (doubles(trial)[name] for name in ("q", "k", "v", "scale"))
    independent = torch.nn.functional.scaled_dot_product_attention(
        q, k, v, is_causal=q.shape[2] > 1, scale=scale, enable_gqa=True
    )
    assert_agrees(trial.expected["out"], independent)
