"""RoPE's gradient and angles, and ALiBi's slopes, against autograd and mpmath."""

import mpmath
import numpy as np
import pytest
import torch

from kernelgauge.references.alibi_slopes import alibi_slopes
from kernelgauge.references.rope_backward import rope_backward
from kernelgauge.references.rope_positions import rope_positions


@pytest.mark.parametrize("interleaved", [False, True])
def test_rope_backward_matches_autograd(interleaved):
    rng = np.random.default_rng(0)
    dy = rng.standard_normal((2, 3, 5, 8), np.float32)
    cos, sin = rng.standard_normal((2, 5, 3), np.float32)
    x = torch.zeros(dy.shape, dtype=torch.float64, requires_grad=True)
    first, second = ([0, 2, 4], [1, 3, 5]) if interleaved else ([0, 1, 2], [3, 4, 5])
    turned = torch.complex(x[..., first], x[..., second]) * torch.tensor(cos + 1j * sin)
    y = x.clone()
    y[..., first], y[..., second] = turned.real, turned.imag
    y.backward(torch.tensor(dy))
    ours = rope_backward(dy, cos, sin, interleaved=interleaved)
    np.testing.assert_allclose(ours.value, x.grad, rtol=1e-12)


@pytest.mark.parametrize(
    ("options", "factors"),
    [
        ({}, [1, 1, 1, 1]),
        ({"frequency_scale": 0.25}, [0.25] * 4),
        ({"frequency_scale": 0.25, "yarn": (0.5, 2.5)}, [1, 0.8125, 0.4375, 0.25]),
        ({"frequency_divisors": np.float32([1, 2, 4, 8])}, [1, 0.5, 0.25, 0.125]),
    ],
)
def test_rope_positions_matches_mpmath_at_the_furthest_position(options, factors):
    x = np.float32([3, 4] * 5).reshape(1, 1, 1, 10)
    fixed = {"interleaved": True, "rotary_dim": 8, "base": 10000.0, "magnitude": 1.5}
    ours = rope_positions(x, np.int32([131071]), **fixed, **options).value.ravel()
    with mpmath.workdps(40):
        angles = [mpmath.mpf(131071) * factor / 10**d for d, factor in enumerate(factors)]
        true = [complex(1.5 * (3 + 4j) * mpmath.expj(angle)) for angle in angles]
    np.testing.assert_allclose(ours.view(complex), [*true, 3 + 4j], rtol=1e-9)


@pytest.mark.parametrize(
    ("heads", "max_bias", "exponents"),
    [
        (1, 8, [-8]),
        (4, 16, [-4, -8, -12, -16]),
        (6, 8, [-2, -4, -6, -8, -1, -3]),
        (12, 8, [-1, -2, -3, -4, -5, -6, -7, -8, -0.5, -1.5, -2.5, -3.5]),
    ],
)
def test_alibi_slopes_are_the_published_ones(heads, max_bias, exponents):
    ours = alibi_slopes(heads=heads, max_bias=max_bias).value
    np.testing.assert_allclose(np.log2(ours), exponents, rtol=1e-13)
