"""`fuzz` and `shrink`."""

import shlex
import sys
from itertools import count, islice
from types import SimpleNamespace

import numpy as np
import pytest

from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.cli import explore
from kernelgauge.fuzzing import fuzzed_cases
from kernelgauge.selection import Selection
from kernelgauge.settings import Settings
from kernelgauge.shrinking import Shrinker
from tests.harness.commands import TOY, execute

FUZZ = ("fuzz", "--plugin", TOY, "--out=out")
TAIL_BUG = TOY.with_name("tail_bug.py")


def test_fuzzed_cases_follow_from_the_seed_and_their_ids_select_them(toy):
    def drawn(seed, *ops):
        cases = islice(fuzzed_cases(ops, seed), 30 * len(ops))
        return [case for op, case in cases if op is softmax]

    softmax = registry.op("softmax")
    cases = drawn(1, softmax)
    assert cases == drawn(1, toy, softmax) != drawn(2, softmax)
    assert len(set(cases) - set(softmax.cases("quick"))) > 20
    keyword = " or ".join(map(softmax.case_id, cases))
    assert Selection(Settings(keyword=keyword)).cases(softmax) == cases


def test_a_fuzzed_failure_reruns_with_the_same_inputs(command):
    ran = command(*FUZZ, "--backend=moody", "--cases=25", "--seed=4")
    assert (ran.status, len(ran.checks())) == (1, 25)
    wrong = next(check for check in ran.checks().values() if check["fault"] == "wrong values")
    again = command(*shlex.split(wrong["rerun"])[1:]).lines("kernelgauge-rerun")
    assert [(check["case"], check["reason"]) for check in again[1:]] == [
        (wrong["case"], wrong["reason"])
    ]


def test_fuzz_stops_at_its_time_budget(command, monkeypatch):
    monkeypatch.setattr(explore, "time", SimpleNamespace(monotonic=count().__next__))
    assert len(command(*FUZZ, "--backend=plain", "--seconds=4.5").checks()) == 5


def test_ctrl_c_in_fuzz_leaves_a_report(command, monkeypatch, tmp_path):
    real, calls = Checker.check, count()

    def interrupted(*arguments):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Checker, "check", interrupted)
    ran = command(*FUZZ, "--backend=plain")
    assert (ran.status, len(ran.checks())) == (130, 3)
    assert (tmp_path / "out" / "report.html").is_file()


def test_shrink_names_the_trigger_and_saves_a_script_that_reruns_it(command, tmp_path):
    start = "attention[batch:3-lq:7-lk:225-dtype:f32-q:padded-k:stride0]"
    ran = command("shrink", "--plugin", TAIL_BUG, "--backend=tail-bug", start, "--out=a b")
    assert ran.status == 1, ran.stderr
    assert "fails only when lk % 32 == 1 and k = stride0\n" in ran.stdout
    (smallest,) = ran.checks("a b").values()
    assert {axis: smallest["axes"][axis] for axis in ("batch", "lq", "lk", "dtype", "q")} == {
        "batch": 1,
        "lq": 1,
        "lk": 1,
        "dtype": "f16",
        "q": "contiguous",
    }
    with np.load(tmp_path / "a b" / "case.npz") as saved:
        assert set(saved) == {"q", "k", "v", "out.expected", "out.bound"}

    script = shlex.split(ran.stdout.splitlines()[-1].partition(": python ")[2])
    replayed = execute(tmp_path, sys.executable, *script)
    assert (replayed.status, replayed.stdout) == (1, f"fail: {smallest['reason']}\n")
    assert execute(tmp_path, sys.executable, *script, TAIL_BUG_MENDED="1").status == 0


def test_shrinking_finds_a_threshold_and_keeps_its_case_when_out_of_time(check, toy):
    def kernel(x, *, gain):
        assert len(x) > 1  # another failure, which the search must not slip into
        return x * gain + (x.shape[1] > 100)

    def checked(case):
        return check(kernel, toy.case_id(case)[4:-1])

    start = toy.parse("rows:9-cols:777-x:step2")
    assert Shrinker(toy, checked, 600).smallest(start) == toy.parse("rows:2-cols:101")
    assert Shrinker(toy, checked, -1).smallest(start) == start


@pytest.mark.parametrize(
    ("case", "message"),
    [("toy[]", "nothing to shrink: toy[] on plain is pass"), ("cols", "takes one case id")],
)
def test_shrink_refuses_what_is_not_one_failing_case(command, tmp_path, case, message):
    ran = command("shrink", "--plugin", TOY, "--backend=plain", case)
    assert (ran.status, message in ran.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
