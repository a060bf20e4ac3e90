"""The references of paged attention, merging and the backward pass against PyTorch in float64."""

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from kernelgauge import Precision, registry
from kernelgauge.references.attention import attention
from kernelgauge.references.formats import wide
from kernelgauge.references.merge_states import merge_states
from kernelgauge.trial import Trial
from tests.references.test_core import assert_agrees, distances, doubles, trials


def test_the_gradients_agree_with_autograd():
    used = set()
    for trial in trials("attention_backward", 3):
        given = doubles(trial)
        used |= trial.needs.options
        q, k, v = (given[name].requires_grad_() for name in "qkv")
        ahead = distances(q.shape[2], k.shape[2])
        hidden = (ahead > 0) & given["causal"] | (ahead <= -(given["window"] or 10**9))
        bias = torch.zeros(ahead.shape, dtype=q.dtype).masked_fill(hidden, -torch.inf)
        if (mask := given["mask"]) is not None:
            bias = torch.where(mask, bias, -torch.inf) if mask.dtype == torch.bool else bias + mask
        y = scaled_dot_product_attention(q, k, v, bias, scale=given["scale"], enable_gqa=True)
        gradients = torch.autograd.grad(y, (q, k, v), given["dy"])
        for name, gradient in zip(("dq", "dk", "dv"), gradients, strict=True):
            np.testing.assert_allclose(trial.expected[name].value, gradient, rtol=1e-8, atol=1e-10)
    assert used == set(registry.op("attention_backward").options)


def test_each_gradient_has_a_bound_that_zeros_would_fail():
    for trial in trials("attention_backward", 1):
        case = trial.case
        for name, expected in trial.expected.items():
            telling = abs(expected.value) > expected.bound(Precision())
            # With one key, P is 1 whatever q and k are. With "large", which is there for dv, the
            # rounding of a bf16 y is as large as what is left of dP - delta.
            only_dv = case.lk == 1 or (case.data, case.dtype) == ("large", "bf16")
            assert telling.any() or (only_dv and name != "dv"), (name, case)


def test_paged_attention_agrees_with_pytorch_on_keys_fetched_one_by_one():
    used = set()
    for trial in trials("paged_attention", 3):
        given, case = doubles(trial), trial.case
        used |= trial.needs.options
        for b, length in enumerate(given["lengths"].int().tolist()):
            slots = [
                (int(given["page_table"][b, j // case.page]), j % case.page) for j in range(length)
            ]
            if not slots:
                assert not trial.expected["out"].value[b].any()
                continue
            k, v = (
                torch.stack([given[f"{name}_pages"][page, :, slot] for page, slot in slots], 1)
                .repeat_interleave(case.ratio, 0)
                .mul(given[f"{name}_scale"] or 1.0)
                for name in "kv"
            )
            s = given["q"][b] @ k.mT * given["scale"]
            ahead = distances(case.lq, length)
            if case.softcap:
                s = torch.tanh(s / case.softcap) * case.softcap
            if case.alibi:
                s = s + given["alibi"][:, None, None] * ahead
            s = s.masked_fill((ahead > 0) | (ahead <= -(case.window or 10**9)), -torch.inf)
            assert_agrees(trial.expected["out"].result[b], s.softmax(-1).nan_to_num() @ v)
            if case.lse:
                assert_agrees(trial.expected["lse"].result[b], s.logsumexp(-1))
    assert used == set(registry.op("paged_attention").options)


def test_every_slot_that_no_sequence_uses_is_poisoned():
    for trial in trials("paged_attention", 2):
        given, page = trial.call.values(), trial.case.page
        unused = np.ones((len(given["v_pages"]), page), bool)
        for row, length in zip(given["page_table"], given["lengths"], strict=True):
            unused[row[np.arange(length) // page], np.arange(length) % page] = False
        for name in ("k_pages", "v_pages"):
            pool = wide(given[name]).swapaxes(1, 2)
            assert unused[0].all()
            assert not (pool[unused] < 400).any()
            assert np.isfinite(pool[~unused]).all()


@pytest.mark.parametrize("layout", ["far31", "far32"])
def test_the_huge_tier_follows_the_table_past_32_bits(layout):
    op = registry.op("paged_attention")
    for name in "kv":
        case = next(case for case in op.cases("huge") if getattr(case, name) == layout)
        call = op.call(case, seed=0)
        step = call.arguments[f"{name}_pages"].view().strides[0]
        assert int(call.values()["page_table"].max()) * step >= 1 << int(layout[3:])


def test_merged_states_equal_attention_over_all_their_keys():
    rng = np.random.default_rng(0)
    q, k, v = (rng.standard_normal((1, 3, n, 8), np.float32) for n in (5, 30, 30))
    options = {"scale": 0.7, "return_lse": True}
    parts = [
        attention(q, k[:, :, a:b], v[:, :, a:b], **options) for a, b in ((0, 1), (1, 9), (9, 30))
    ]
    outputs, log_sums = (np.float32([part[n].value[0] for part in parts]) for n in ("out", "lse"))
    with_empty = merge_states(
        np.insert(outputs, 1, np.nan, axis=0), np.insert(log_sums, 1, -np.inf, axis=0)
    )
    for name, whole in attention(q, k, v, **options).items():
        np.testing.assert_allclose(with_empty[name].value, whole.value[0], atol=1e-6)


def test_merging_agrees_with_pytorch():
    for trial in trials("merge_states", 2):
        outputs, log_sums = doubles(trial).values()
        terms = (log_sums.softmax(0)[..., None] * outputs).masked_fill(
            log_sums.isneginf()[..., None], 0
        )
        assert_agrees(trial.expected["out"], terms.sum(0))
        assert_agrees(trial.expected["lse"], log_sums.logsumexp(0))


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("attention_backward", "ratio:3-lq:50-lk:70-causal:on"),
        ("attention_backward", "ratio:2-mask:f16-mask_form:b11k"),
        ("paged_attention", "ratio:3-lq:2-alibi:on-lse:on"),
        ("merge_states", "tokens:20"),
    ],
)
def test_a_sample_holds_the_same_values_as_the_whole(name, axes):
    op = registry.op(name)
    trial = Trial(op, op.parse(axes), seed=0)
    sample = op.sample(op, trial.call, np.random.default_rng(0))
    with np.errstate(all="ignore"):
        parts = sample.reference()
    for output, whole in trial.expected.items():
        assert_agrees(parts[output], whole.value[sample.picks[output]])
