from dataclasses import dataclass

import pytest
from _pytest.mark.expression import Expression
from hypothesis import given
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.case import CASE_ID, case_id, parse_axes
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Axes(kg.Case):
    n: int = 4
    eps: float = 1e-5
    M: int = 1
    word: str = "plain"
    e: bool = True


cases = st.builds(
    Axes,
    n=st.integers(),
    eps=st.floats(allow_nan=False, allow_infinity=False),
    M=st.integers(0, 2),
    word=st.text("abe_.+-019", max_size=6),
    e=st.booleans(),
)


@given(cases)
def test_an_id_names_its_case_and_is_one_word_to_pytest(case):
    text = case_id("op", case)
    assert parse_axes(Axes, CASE_ID.fullmatch(text)[2]) == case
    assert Expression.compile(text).evaluate(lambda word: word == text)


@given(cases, cases)
def test_no_id_is_part_of_another(one, other):
    assert (case_id("op", one) in case_id("op", other)) == (one == other)


@given(st.text("nMeps:-.10on", max_size=12))
def test_any_text_is_a_case_or_a_usage_error(text):
    try:
        case = parse_axes(Axes, text)
    except kg.UsageError:
        return
    assert parse_axes(Axes, case_id("op", case)[3:-1]) == case


def test_ids_are_spelled_as_stored_results_have_them():
    assert case_id("op", Axes()) == "op[]"
    assert case_id("op", Axes(n=-3, eps=1e-6, e=False)) == "op[n:-3-eps:1e-06-e:off]"
    assert case_id("op", Axes(eps=30)) == case_id("op", Axes(eps=30.0)) == "op[eps:30]"


@pytest.mark.parametrize("name", registry.modules_of(registry.SUITES))
def test_every_value_of_a_bundled_op_can_be_selected(name):
    op = registry.op(name)
    op.check_matrices()
    assert not CASE_ID.fullmatch(op.case_id(op.case()))[2]


def test_an_id_selects_a_case_that_no_matrix_has_however_it_is_ordered(toy):
    selection = Selection(Settings(keyword="toy[shift:on-cols:77] or toy[cols:8][plain]"))
    assert selection.ops == ["toy"]
    assert [toy.case_id(case) for case in selection.cases(toy)] == [
        "toy[cols:77-shift:on]",
        "toy[]",
    ]


@pytest.mark.parametrize("count", [1, 2, 7])
def test_shards_hold_each_case_once(toy, count):
    shards = [Selection(Settings(shard=(index + 1, count))).cases(toy) for index in range(count)]
    ids = [toy.case_id(case) for shard in shards for case in shard]
    assert sorted(ids) == sorted(map(toy.case_id, toy.cases("quick")))
