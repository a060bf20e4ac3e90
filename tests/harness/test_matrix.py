from dataclasses import dataclass
from itertools import combinations, product
from operator import attrgetter

from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgauge as kg


@dataclass(frozen=True, kw_only=True)
class Free(kg.Case):
    a: int = 0
    b: int = 0
    c: int = 0
    d: int = 0
    e: int = 0


@dataclass(frozen=True, kw_only=True)
class Bound(Free):
    def valid(self):
        return self.a <= self.b and (self.c == 0 or self.d == 0) and (self.e != 1 or self.a == 1)


@settings(max_examples=40)
@given(st.lists(st.integers(1, 5), min_size=5, max_size=5), st.sampled_from([Free, Bound]))
def test_every_feasible_pair_and_named_triple_is_covered(sizes, case_type):
    axes = dict(zip("abcde", map(range, sizes), strict=True))
    cover = list(kg.Matrix("why", axes, triples=[("a", "c", "e")]).cases(case_type))
    everything = [case_type(**dict(zip(axes, row, strict=True))) for row in product(*axes.values())]
    feasible = [case for case in everything if case.valid()]
    assert set(cover) <= set(feasible)
    for group in (*combinations(axes, 2), "ace"):
        assert set(map(attrgetter(*group), cover)) == set(map(attrgetter(*group), feasible))


def test_a_cover_is_far_smaller_than_the_product_and_varies_on_request():
    matrix = kg.Matrix("why", dict.fromkeys("abcde", range(6)))
    cover = list(matrix.cases(Free))
    assert 36 <= len(cover) < 72
    assert cover == list(matrix.cases(Free)) != list(matrix.cases(Free, 1))


def test_a_cover_is_the_same_in_every_process_and_version():
    cover = kg.Matrix("why", dict.fromkeys("abc", range(2))).cases(Free)
    assert [f"{case.a}{case.b}{case.c}" for case in cover] == ["101", "010", "100", "111", "001"]


def test_linked_axes_vary_together_and_single_values_are_fixed():
    matrix = kg.Matrix("why", {("a", "b"): [(1, 2), (3, 4)], "c": range(5), "d": 9}, pairwise=False)
    cover = list(matrix.cases(Free))
    assert {(case.a, case.b, case.d) for case in cover} == {(1, 2, 9), (3, 4, 9)}
    assert sorted(case.c for case in cover) == [0, 1, 2, 3, 4]


def test_the_full_tier_holds_the_quick_one(toy):
    assert set(toy.cases("quick")) < set(toy.cases("full"))
