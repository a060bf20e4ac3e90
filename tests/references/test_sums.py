"""The bounds of sums hold for every order, and are tight enough to fail real defects."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelgauge import DTYPES, Precision
from kernelgauge.references.expected import rounded
from kernelgauge.references.formats import FLOATS, stored, wide
from kernelgauge.references.precision import BeyondPrecision
from kernelgauge.references.sums import product, total

TERMS = {
    "normal": lambda rng, n: rng.standard_normal(n),
    "same sign": lambda rng, n: rng.uniform(0, 1, n),
    "constant": lambda rng, n: np.full(n, rng.uniform(0.1, 10)),
    "large mean": lambda rng, n: 1000 + rng.standard_normal(n) / 100,
    "too small to count": lambda rng, n: np.append(1.0, rng.uniform(0, 2.0**-24, n - 1)),
    "wide range": lambda rng, n: np.exp(6 * rng.standard_normal(n)),
}
ORDERS = {
    "sequential": lambda x: np.cumsum(x)[-1],
    "backwards": lambda x: np.cumsum(x[::-1])[-1],
    "pairwise": np.sum,
    "32 lanes": lambda x: np.pad(x, (0, -len(x) % 32)).reshape(-1, 32).cumsum(0)[-1].sum(),
}


@given(
    st.sampled_from(list(TERMS)), st.sampled_from([1, 2, 3, 40, 999, 30_000]), st.integers(0, 999)
)
def test_every_order_of_f32_additions_is_within_the_bound(kind, count, seed):
    terms = TERMS[kind](np.random.default_rng(seed), count).astype(np.float32)
    for exact in (total(terms), product(terms[None], np.ones((count, 1)), tensor_cores=False)):
        for order in ORDERS.values():
            assert abs(float(order(terms)) - exact.value) <= exact.error(Precision())


def test_small_integers_get_no_error_until_they_outgrow_the_accumulator():
    terms = np.full(4096, 3, np.float32)
    assert total(terms).error(Precision()) == 0
    assert total(terms).error(Precision(accumulate="f16")) > 0
    assert total(terms * 4097).error(Precision()) > 0


def test_one_accumulator_for_millions_of_terms_is_not_excused():
    terms = np.square(np.random.default_rng(0).uniform(0, 1, 1 << 23)).astype(np.float32)
    exact = total(terms)
    assert abs(ORDERS["pairwise"](terms) - exact.value) < exact.error(Precision())
    assert abs(ORDERS["sequential"](terms) - exact.value) > exact.error(Precision())


def test_a_sum_past_a_declared_f16_accumulator_has_no_bound():
    with pytest.raises(BeyondPrecision, match="f16 accumulator"):
        total(np.full(100, 1000.5)).error(Precision(accumulate="f16"))


def test_rounding_operands_costs_nothing_where_they_fit():
    rng = np.random.default_rng(0)
    a, b = stored(rng.uniform(1, 2, (3, 50)), "f16"), stored(rng.uniform(1, 2, (50, 2)), "f16")
    dots = product(a, b, tensor_cores=True)
    assert (dots.error(Precision(operands="tf32")) == dots.error(Precision())).all()
    assert (dots.error(Precision(operands="bf16")) > 100 * dots.error(Precision())).all()


@pytest.mark.parametrize("dtype", ["f16", "bf16", "e4m3", "e5m2"])
def test_the_output_bound_admits_the_nearest_value_and_no_other(dtype):
    size = DTYPES[dtype].itemsize
    codes = wide(np.arange(1 << 8 * size - 1).astype(f"u{size}").view(DTYPES[dtype]))
    codes = codes[np.isfinite(codes)]
    assert codes[-1] == FLOATS[dtype].largest
    below, above = codes[:-1], codes[1:]
    for value, nearest, other in ((below, below, above), (above, above, below)):
        for true in (value, value + (other - value) * 0.49):
            bound = rounded(true, dtype).bound(Precision())
            assert (abs(nearest - true) <= bound).all()
            assert (abs(other - true) > bound).all()
