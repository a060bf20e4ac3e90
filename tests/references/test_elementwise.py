"""The references of ops over single elements, against PyTorch in float64, mpmath and ml_dtypes."""

import mpmath
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

import kernelgauge as kg
from kernelgauge.references import binary, unary
from kernelgauge.references.cast import cast
from kernelgauge.references.formats import FLOATS, wide
from kernelgauge.references.gelu import gelu
from kernelgauge.references.gelu_backward import gelu_backward
from kernelgauge.suites.cast import NARROW, near_ties
from kernelgauge.verdict import judge

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = np.linspace(-12, 12, 97, dtype=np.float32)
FORMS = {False: "none", True: "tanh"}


def double(array):
    return torch.tensor(wide(array))


def passes(got, expected, **declared):
    return judge("out", np.array(got), expected, kg.Precision(**declared)).ratio <= 1


def assert_same(expected, tensor):
    np.testing.assert_allclose(expected.value, tensor.detach(), rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("approximate", FORMS)
def test_gelu_and_its_gradient_match_autograd(approximate):
    x, dy = double(X).requires_grad_(), np.cos(X)
    y = functional.gelu(x, approximate=FORMS[approximate])
    y.backward(double(dy))
    assert_same(gelu(X, approximate=approximate), y)
    assert_same(gelu_backward(dy, X, approximate=approximate), x.grad)


def test_gelu_does_not_cancel_in_its_negative_tail():
    with mpmath.workdps(40):
        true = [float(x * mpmath.ncdf(x)) for x in (-6, -12, -30)]
    value = gelu(np.float32([-6, -12, -30]), approximate=False).value
    np.testing.assert_allclose(value, true, rtol=1e-12)


@pytest.mark.parametrize("approximate", FORMS)
def test_gelu_at_the_ends_of_the_range(approximate):
    largest = FLOATS["f32"].largest
    expected = gelu(np.float32([-np.inf, -largest, largest, np.inf]), approximate=approximate)
    assert passes([0, 0, largest, np.inf], expected)
    assert passes([np.nan, 0, largest, np.inf], expected)
    assert not passes([-np.inf, 0, largest, np.inf], expected)
    assert not passes([0, -1e-4, largest, np.inf], expected)
    assert not passes([0, 0, largest, np.nan], expected)


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("approximate", FORMS)
def test_gelus_bound_tells_its_two_forms_apart(approximate, dtype):
    x = X.astype(kg.DTYPES[dtype])
    other = gelu(x, approximate=not approximate).value
    assert not passes(other, gelu(x, approximate=approximate), math="wgsl")


@pytest.mark.parametrize("function", unary.FUNCTIONS)
def test_unary_matches_pytorch(function):
    renamed = {"step": lambda x: (x > 0).double(), "sqr": torch.square}
    theirs = (
        renamed.get(function) or getattr(torch, function, None) or getattr(functional, function)
    )
    assert_same(unary.unary(X, function=function), theirs(double(X)))


@pytest.mark.parametrize("function", binary.FUNCTIONS)
def test_binary_matches_pytorch_and_broadcasts_both_ways(function):
    gated = {
        "swiglu": lambda a, b: functional.silu(a) * b,
        "geglu": lambda a, b: functional.gelu(a) * b,
        "geglu_tanh": lambda a, b: functional.gelu(a, approximate="tanh") * b,
    }
    a, b = X[:, None], np.float32([-2.5, 0, 0.3])
    theirs = gated.get(function) or getattr(torch, function)
    assert_same(binary.binary(a, b, function=function), theirs(double(a), double(b)))


def test_an_unknown_function_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"silu.*not 'swish'"):
        unary.unary(X, function="swish")
    with pytest.raises(ValueError, match=r"swiglu.*not 'pow'"):
        binary.binary(X, X, function="pow")


@pytest.mark.parametrize("to", NARROW)
@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 2**32))
def test_cast_rounds_as_ml_dtypes_does(to, seed):
    rng = np.random.default_rng(seed)
    anything = rng.integers(0, 2**32, 300, np.uint32).view(np.float32)
    x = np.concatenate([near_ties(rng, (300,), to), anything])
    theirs, expected = wide(x.astype(kg.DTYPES[to])), cast(x, out_dtype=to)
    np.testing.assert_allclose(expected.alternative, theirs, rtol=1e-7)
    finite = np.isfinite(theirs)
    np.testing.assert_allclose(expected.value[finite], theirs[finite], rtol=1e-7)


@pytest.mark.parametrize(
    ("x", "to", "right", "wrong"),
    [
        (464, "e4m3", [448], [np.nan]),
        (465, "e4m3", [448, np.nan], [416]),
        (-np.inf, "e5m2", [-57344, -np.inf], [np.nan, np.inf]),
        (65519, "f16", [65504], [np.inf]),
        (65520, "f16", [np.inf], [65504]),
        (2049, "f16", [2048], [2050]),
        (-1e-30, "f16", [-0.0], [0.0]),
        (-2.9, "i32", [-2], [-3]),
    ],
)
def test_cast_at_ties_and_overflow(x, to, right, wrong):
    expected = cast(np.float32([x]), out_dtype=to)
    assert all(passes([got], expected) for got in right)
    assert not any(passes([got], expected) for got in wrong)


def test_cast_widens_only_by_what_is_declared():
    inexact, exact, tiny = (cast(np.float32([x]), out_dtype="bf16") for x in (257.5, 258, 1e-39))
    assert passes([256], inexact, rounding="any")
    assert not passes([260], inexact, rounding="any")
    assert not passes([256], exact, rounding="any")
    assert passes([0], tiny, flush_to_zero=True)
    assert not passes([0], tiny)
