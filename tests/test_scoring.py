"""The quick part of `nox -s mutants`, and tests of the scorer itself."""

import itertools
import re

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.reports.results import Status
from kernelgauge.settings import Settings
from kernelgauge.trial import Trial
from tests import scoring
from tests.mutants import Kind, Specimen, specimens
from tests.mutants._judging import ALL, OURS, PLAIN, TABLE, score
from tests.mutants.softmax import plain
from tests.requirements import require

OPS = registry.modules_of(registry.SUITES)
SEEDS = 20
# These pass most of their op's cases before one is large enough, so they are left to the command.
SLOW = re.compile(
    "long_|wide_rows|stops_at|the_grid|in_16_bits|empty_split|fast_accumulation|dv_added_up|"
    "one_accumulator|as_scratch|last_tile|tail_dropped"
)
_numbers = itertools.count()


def test_faults_are_planted_in_every_op_and_of_every_kind():
    faults = [each for each in specimens() if each.kind]
    assert len(faults) >= 100
    assert {each.kind for each in faults} == set(Kind)
    assert {each.op for each in faults} == set(OPS)


def test_every_edit_still_applies():
    edits = [each.backend.edit for each in specimens() if each.original]
    assert {file.suffix for file, _, _ in edits} == {".cu", ".cuh", ".wgsl"}
    assert [(file.name, old) for file, old, _ in edits if old not in file.read_text()] == []


@pytest.mark.parametrize("name", OPS)
@np.errstate(all="ignore")
def test_correct_kernels_pass_over_many_seeds(name):
    """The seeds take turns over the smallest cases."""
    op = registry.op(name)
    right = [each.name for each in specimens() if each.op == name and not each.kind]
    small = sorted(op.cases("quick"), key=op.case.elements)[: 4 * SEEDS]
    passed = set()
    with Checker(Settings(isolate=False)) as checker:
        for number, case in enumerate(small):
            trial = Trial(op, case, seed=number % SEEDS)
            for check in (checker.judge(trial, backend) for backend in right):
                assert not check.status.is_failure, check
                passed |= {check.backend} if check.status == Status.PASS else set()
    assert passed == set(right) != set()


def assert_caught(faults):
    assert faults
    records = score(faults)
    outcomes = [scoring.outcome(each, records[each.name]) for each in faults]
    assert [line for is_right, line in outcomes if not is_right] == []


@pytest.mark.parametrize("name", OPS)
def test_faults_that_need_no_process_of_their_own_are_caught(name):
    quick = [each for each in specimens() if each.op == name and each.tier == "quick"]
    assert_caught([s for s in quick if s.kind and not s.isolated and not SLOW.search(s.name)])


@pytest.mark.parametrize(
    "name",
    [
        "gelu.cuda_last_block_taken_as_whole",
        "im2col.wgsl_first_image_only",
        "softmax.discarded_read_past_the_end",
        "softmax.row_offset_in_32_bits",
    ],
)
def test_edits_and_faults_of_the_larger_tiers_are_caught(name):
    try:
        assert_caught([each for each in specimens() if each.name == name])
    except kg.Unavailable as error:
        require(False, str(error))


def scored(kernel, kind, original=None):
    """A softmax specimen that is not among the planted ones, and its record on small cases."""
    backend = kg.Backend(f"scored-{next(_numbers)}")
    backend.kernel("softmax", dtypes=["f32"])(kernel)
    specimen = Specimen(backend, "softmax", kind, original=original)
    records = score([specimen], TABLE, keep=lambda case: case.elements() < 1 << 9)
    return specimen, records[specimen.name]


def right(x, *, scale):
    return plain(x, scale)


def slightly_large(x, *, scale):
    return plain(x, scale) * np.float32(1.0001)


def raises(x, *, scale):
    return x[len(x)]


def declines(x, *, scale):
    raise kg.Unsupported


@pytest.mark.parametrize(
    ("kernel", "kind", "original", "is_right", "word"),
    [
        (right, None, None, True, "passed"),
        (right, Kind.TAIL, None, False, "SURVIVED"),
        (slightly_large, Kind.NARROW, None, True, "caught"),
        (slightly_large, None, None, False, "FALSE ALARM"),
        (raises, Kind.TAIL, None, False, "ACCIDENT"),
        (declines, None, None, False, "ACCIDENT"),
        (slightly_large, Kind.NARROW, "numpy", True, "caught"),
        (slightly_large, Kind.NARROW, "softmax.output_truncated", False, "ACCIDENT"),
    ],
)
def test_each_outcome_is_told_apart(kernel, kind, original, is_right, word):
    specimens()
    found = scoring.outcome(*scored(kernel, kind, original))
    assert (found[0], found[1][: len(word)]) == (is_right, word)


def test_each_rule_is_scored_on_each_kind_of_input():
    def swallows_nan(x, *, scale):
        return np.nan_to_num(plain(x, scale))

    assert set(scored(slightly_large, Kind.NARROW)[1].rejected) == {(OURS, PLAIN), (OURS, ALL)}
    assert set(scored(swallows_nan, Kind.UNSTABLE)[1].rejected) == {c for c in TABLE if c[1] == ALL}


def test_the_command_selects_and_prints_a_table(capsys):
    assert scoring.main(["--op", "alibi_slopes", "--kind", "option", "--kind", "correct"]) == 0
    printed = capsys.readouterr().out
    assert "caught alibi_slopes.bias_is_always_eight" in printed
    assert [line.split()[-6:] for line in printed.splitlines() if line.startswith(OURS)] == [
        ["1", "of", "1", "0", "of", "1"]
    ] * 2


def test_the_command_fails_on_a_survivor(capsys, monkeypatch):
    specimen, record = scored(right, Kind.TAIL)
    monkeypatch.setattr(scoring, "specimens", lambda: [specimen])
    monkeypatch.setattr(scoring, "_finished", lambda *_: [(0, {specimen.name: record})])
    assert scoring.main(["--alone"]) == 1
    assert f"seed 0: SURVIVED {specimen.name}" in capsys.readouterr().out


@pytest.mark.parametrize("seed", [4, 7, 8, 11])
@np.errstate(all="ignore")
def test_a_subnormal_ds_may_be_rounded_after_its_p_was(seed):
    specimens()
    op = registry.op("attention_backward")
    trial = Trial(op, op.parse("batch:1-kv_heads:1-lq:17-lk:70-data:twins"), seed)
    with Checker(Settings(isolate=False)) as checker:
        check = checker.judge(trial, "attention_backward.scales_ds_made_from_a_rounded_p")
    assert check.status == Status.PASS, check
