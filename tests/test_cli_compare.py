import json
import sys

import pytest

from kernelgauge.cli import main
from kernelgauge.reports.results import Status
from tests.stored_runs import bench, check, results, store

SAMPLES = [50e-6, 50.1e-6, 49.9e-6] * 5


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kernelgauge", *map(str, arguments)])
        monkeypatch.setattr("signal.signal", lambda *_: None)
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("head", "status", "message"),
    [
        (results(bench(SAMPLES)), 0, "No regression: 1 same"),
        (results(bench([2 * s for s in SAMPLES])), 1, "50 µs -> 100 µs, +100.0%"),
        (results(bench(SAMPLES), check(status=Status.FAIL, reason="\x1b[2Jx")), 1, "( [2Jx)"),
        (results(bench(SAMPLES, case="other")), 2, "no case in common"),
        (results(), 2, "holds no results"),
        (results(schema=2), 2, "newer schema"),
    ],
)
def test_compare_says_what_it_found_and_exits_to_match(tmp_path, command, head, status, message):
    base = store(tmp_path / "base", results(bench(SAMPLES)))
    code, output = command("compare", base, store(tmp_path / "head", head))
    assert code == status
    assert message in output
    assert (tmp_path / "head/comparison.md").exists() == (status != 2)


def test_history_names_the_commit(tmp_path, command):
    folders = [
        store(tmp_path / str(n), results(bench([50e-6 if n < 4 else 55e-6]), commit=f"c{n}"))
        for n in range(7)
    ]
    assert "stepped +10.0% at c4, after c3" in command("history", *folders)[1]
    (series,) = json.loads(command("history", "--json", *folders)[1])
    assert [step["commit"] for step in series["steps"]] == ["c4"]
