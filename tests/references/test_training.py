"""The references of the norms, sums, losses and AdamW against PyTorch in float64 with autograd."""

import math

import numpy as np
import pytest
import torch
from torch.nn import functional

from kernelgauge import Precision, registry
from kernelgauge.references.formats import wide
from kernelgauge.references.grad_norm import grad_norm
from kernelgauge.references.layer_norm import layer_norm
from kernelgauge.references.softmax_backward import softmax_backward
from kernelgauge.trial import Trial


def gradients(function, dy, **operands):
    leaves = {name: value.requires_grad_() for name, value in operands.items()}
    found = torch.autograd.grad(function(*leaves.values()), list(leaves.values()), dy)
    return {f"d{name}": value for name, value in zip(leaves, found, strict=True)}


def rms(x, weight, eps):
    return functional.rms_norm(x, weight.shape, weight, eps)


def layer(x, weight, bias, eps):
    return functional.layer_norm(x, weight.shape, weight, bias, eps)


def rms_backward(dy, x, weight, eps):
    return gradients(lambda *leaves: rms(*leaves, eps), dy, x=x, weight=weight)


def layer_backward(dy, x, weight, eps):
    bias = torch.zeros_like(weight)
    return gradients(lambda *leaves: layer(*leaves, eps), dy, x=x, weight=weight, bias=bias)


def loss(logits, labels, ignore_index):
    return functional.cross_entropy(
        logits, labels.long(), ignore_index=ignore_index, reduction="none"
    )


def loss_backward(dloss, logits, labels, ignore_index):
    return gradients(lambda z: loss(z, labels, ignore_index), dloss, z=logits)["dz"]


def clip(grads, max_norm):
    parameters = [torch.nn.Parameter(torch.zeros_like(grad)) for grad in grads]
    for parameter, grad in zip(parameters, grads, strict=True):
        parameter.grad = grad
    norm = torch.nn.utils.clip_grad_norm_(parameters, max_norm)
    return {"out": norm, **{f"grads[{index}]": grad for index, grad in enumerate(grads)}}


def optimizer_step(param, grad, m, v, beta1, beta2, step, **options):
    param.grad = grad
    optimizer = torch.optim.AdamW([param], betas=(beta1, beta2), **options)
    done = torch.tensor(step - 1, dtype=torch.float64)
    optimizer.state[param] = {"step": done, "exp_avg": m, "exp_avg_sq": v}
    optimizer.step()
    return {"param": param, "m": m, "v": v}


INDEPENDENT = {
    "rms_norm": rms,
    "layer_norm": layer,
    "rms_norm_backward": rms_backward,
    "layer_norm_backward": layer_backward,
    "rowsum": lambda x: x.sum(-1),
    "grad_norm": lambda grads: torch.nn.utils.get_total_norm(grads),
    "clip_grad_norm": clip,
    "adamw": optimizer_step,
    "cross_entropy": loss,
    "cross_entropy_backward": loss_backward,
}


@pytest.mark.parametrize("name", INDEPENDENT)
def test_it_agrees_with_pytorch_far_inside_its_bound(name):
    op = registry.op(name)
    cases = [case for case in op.cases("quick") if case.elements() < 30_000][::4]
    assert len(cases) > 20
    for case in cases:
        trial = Trial(op, case, seed=3)
        doubles = trial.call.substituted(
            lambda _, array: torch.tensor(wide(array.values)).contiguous()
        )
        results = INDEPENDENT[name](**doubles)
        results = results if isinstance(results, dict) else {"out": results}
        assert results.keys() == trial.expected.keys()
        for output, expected in trial.expected.items():
            got, finite = results[output].detach().numpy(), np.isfinite(expected.value)
            np.testing.assert_array_equal(got[~finite], expected.value[~finite], op.case_id(case))
            slack = 1e-4 * expected.result.error(Precision())[finite]
            assert (abs(got[finite] - expected.value[finite]) <= slack).all(), op.case_id(case)


def test_softmax_backward_is_the_gradient_of_softmax():
    rng = np.random.default_rng(0)
    x, dy = (torch.tensor(rng.standard_normal((3, 5, 33))) for _ in range(2))
    y = torch.softmax(x * -1.3, -1)
    independent = gradients(lambda z: torch.softmax(z * -1.3, -1), dy, x=x)["dx"]
    value = softmax_backward(dy.numpy(), y.numpy(), scale=-1.3).value
    np.testing.assert_allclose(value, independent, rtol=1e-10)


@pytest.mark.parametrize("columns", [16, 256, 1024])
def test_layer_norm_admits_two_passes_but_not_a_difference_of_squares(columns):
    x = (1000 + np.random.default_rng(1).standard_normal((16, columns))).astype(np.float32)
    ones = np.ones(columns, np.float32)
    expected = layer_norm(x, ones, 0 * ones, eps=1e-5)
    mean = x.mean(-1, keepdims=True)

    def worst(variance):
        error = abs((x - mean) / np.sqrt(variance + 1e-5) - expected.value)
        return (error / expected.bound(Precision())).max()

    assert worst(np.square(x - mean).mean(-1, keepdims=True)) < 0.5
    assert worst(np.square(x).mean(-1, keepdims=True) - mean**2) > 2


def test_the_bound_of_a_norm_covers_the_lean_of_squares_of_few_bits():
    for seed in range(8):
        grad = np.random.default_rng(seed).normal(0, 4e-6, 4000).astype(np.float16)
        expected = grad_norm([grad])
        sequential = np.sqrt(np.cumsum(np.square(grad.astype(np.float32)))[-1])
        assert abs(sequential - expected.value) < expected.bound(Precision())


def test_a_long_norm_is_exact_and_its_bound_refuses_one_accumulator():
    grad = np.random.default_rng(2).random(4_000_000, np.float32)
    expected = grad_norm([grad])
    bound = expected.bound(Precision())
    assert expected.value == pytest.approx(math.sqrt(math.fsum(wide(grad) ** 2)), rel=1e-13)
    assert abs(np.sqrt(np.square(grad).sum()) - expected.value) < bound
    assert abs(np.sqrt(np.cumsum(np.square(grad))[-1]) - expected.value) > bound
