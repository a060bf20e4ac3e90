import numpy as np
import pytest

from kernelgauge.reports.compare import Change, Verdict, compare, read_comparison, write_comparison
from kernelgauge.reports.comparison_markdown import comparison_markdown
from kernelgauge.reports.reading import ResultsError
from kernelgauge.reports.results import Device, Status
from tests.stored_runs import CPU, bench, check, results

SAMPLES = 50e-6 * np.random.default_rng(0).normal(1, 0.002, 30)


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [
        (1.0, Verdict.SAME),
        (1.05, Verdict.SLOWER),
        (0.5, Verdict.FASTER),
        (1.012, Verdict.INCONCLUSIVE),
    ],
)
def test_a_speed_verdict_has_its_ratio_and_interval(factor, verdict):
    comparison = compare(results(bench(SAMPLES)), results(bench(SAMPLES * factor)))
    (speed,) = comparison.speeds
    assert speed.verdict is verdict
    assert speed.low < speed.ratio == pytest.approx(factor)
    assert speed.ratio < speed.high
    assert comparison.regressed == (verdict is Verdict.SLOWER)


@pytest.mark.parametrize(("factor", "verdict"), [(1.3, Verdict.INCONCLUSIVE), (2, Verdict.SLOWER)])
def test_separate_runs_on_a_cpu_need_a_large_change(factor, verdict):
    base, head = (results(bench(SAMPLES * each), device=CPU) for each in (1, factor))
    assert compare(base, head).speeds[0].verdict is verdict


def test_only_rounds_from_one_pairing_cancel_their_drift():
    rounds = np.linspace(50e-6, 70e-6, 8)

    def side(factor, pairing):
        return results(bench(rounds * factor, rounds_s=tuple(rounds * factor), pairing=pairing))

    together, apart = (compare(side(1, "x"), side(1.02, other)).speeds[0] for other in "xy")
    assert (together.verdict, together.rounds) == (Verdict.SLOWER, 8)
    assert (apart.verdict, apart.rounds) == (Verdict.INCONCLUSIVE, 0)


def test_one_sample_is_inconclusive():
    (speed,) = compare(results(bench([1.0])), results(bench([2.0]))).speeds
    assert (speed.verdict, speed.ratio, speed.low) == (Verdict.INCONCLUSIVE, 2.0, None)


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (results(bench(SAMPLES * 2), device=CPU), "devices: Some GPU and Some CPU"),
        (results(bench(SAMPLES * 2), device=Device(device="Some GPU", driver="2")), "drivers"),
        (results(bench(SAMPLES * 2, method="events")), "timing methods: graph and events"),
    ],
)
def test_there_is_no_verdict_across_devices_or_methods(head, reason):
    comparison = compare(results(bench(SAMPLES)), head)
    assert (comparison.speeds[0].verdict, comparison.regressed) == (None, False)
    assert f"different {reason}" in comparison_markdown(comparison)


@pytest.mark.parametrize(
    ("base", "head", "change"),
    [
        (check(), check(status=Status.CRASH), Change.NEWLY_FAILING),
        (check(), check(status=Status.KNOWN), Change.NEWLY_FAILING),
        (None, check(status=Status.FAIL), Change.NEWLY_FAILING),
        (check(status=Status.KNOWN), check(status=Status.FAIL), Change.NEWLY_FAILING),
        (bench(SAMPLES), bench(SAMPLES / 9, status=Status.FAIL), Change.NEWLY_FAILING),
        (check(), check(status=Status.UNSUPPORTED), Change.UNSUPPORTED),
        (check(), None, Change.VANISHED),
        (check(ratio=0.1), check(ratio=0.9), Change.LESS_ACCURATE),
        (check(status=Status.FAIL), check(), Change.FIXED),
        (check(ratio=0.001), check(ratio=0.1), None),
        (check(ratio=0.5), check(ratio=0.9), None),
        (check(status=Status.FAIL), check(status=Status.TIMEOUT), None),
        (check(status=Status.UNSUPPORTED), None, None),
        (None, check(), None),
    ],
)
def test_changes_of_verdict(base, head, change):
    comparison = compare(*(results(*filter(None, [side])) for side in (base, head)))
    assert [case.change for case in comparison.changes] == [change] * (change is not None)
    assert comparison.regressed == (change not in (None, Change.FIXED))
    assert comparison.speeds == ()


def test_a_comparison_survives_its_files(tmp_path):
    comparison = compare(
        results(check(), bench(SAMPLES), commit="a" * 40),
        results(check(status=Status.FAIL, reason="<b>|"), bench(SAMPLES * 2), planned=3),
    )
    write_comparison(comparison, tmp_path)
    assert read_comparison(tmp_path) == comparison
    text = (tmp_path / "comparison.md").read_text()
    assert text.startswith("### Regression: 1 newly failing, 1 slower\n")
    assert "| `softmax` | `a` | `mine` | pass | fail | &lt;b&gt;\\| |" in text
    assert "| +100.0% |" in text
    assert "unfinished: it has 2 of 3" in text


@pytest.mark.parametrize("content", ["", "[]", '{"schema": 2}', '{"schema": 1, "base": 1}'])
def test_a_bad_comparison_file_is_refused(tmp_path, content):
    (tmp_path / "comparison.json").write_text(content)
    with pytest.raises(ResultsError, match=r"comparison\.json"):
        read_comparison(tmp_path)


def test_long_tables_say_what_they_leave_out():
    comparison = compare(results(*(check(case=str(n)) for n in range(60))), results())
    assert "And 10 more" in comparison_markdown(comparison)
