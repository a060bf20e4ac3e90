"""`kernelgauge bench` from end to end. The workers' clock is replaced, so nothing is timed."""

import json
import subprocess
import sys

import pytest

from kernelgauge.reports.compare import Change, Verdict, compare, read_comparison
from kernelgauge.reports.reading import read_results
from kernelgauge.reports.results import Status
from tests.bench.repository import commit

CASE = "softmax[rows:3-cols:40]"
PLUGIN = """
import os, time
import numpy as np
import kernelgauge as kg
import costs

now, calls = [0.0], [0]

def pretend_clock(device):
    def read():
        now[0] += 1e-9
        return now[0]
    time.perf_counter = read
    return device

def add(name, cost):
    backend = kg.Backend(name, start=pretend_clock)

    def softmax(x, *, scale):
        calls[0] += 1
        if name == "fragile" and calls[0] > 2:
            os.abort()
        now[0] += cost
        powers = np.exp(x.astype(float) * scale)
        return (powers / powers.sum(-1, keepdims=True) + (name == "wrong")).astype(x.dtype)

    backend.kernel("softmax" if cost else "rope")(softmax if cost else lambda x, cos, sin: x)

for name, cost in costs.SECONDS.items():
    add(name, cost)
"""


def files(**seconds):
    return {"mine.py": PLUGIN, "costs.py": f"SECONDS = {seconds}"}


def bench(folder, *arguments, backends=()):
    command = [sys.executable, "-m", "kernelgauge", "bench", "--plugin", "mine.py", "--out", "out"]
    command += [f"--backend={name}" for name in backends]
    return subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)


def test_only_a_right_kernel_gets_a_time(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw0")
    seconds = {"right": 1e-3, "wrong": 1e-3, "fragile": 1e-3}
    commit(tmp_path, files(**seconds))
    done = bench(tmp_path, "-k", CASE, "--benchmark-json", "times.json", backends=seconds)

    assert done.returncode == 1, done.stderr
    right, wrong, fragile = read_results(tmp_path / "out").benches
    assert [each.status for each in (right, wrong, fragile)] == ["pass", "fail", "crash"]
    assert (wrong.median_s, wrong.samples_s, fragile.median_s) == (None, (), None)
    assert wrong.rerun == f"kernelgauge bench --plugin mine.py --backend wrong -k '{CASE}'"
    assert right.median_s == pytest.approx(1e-3)
    assert (right.method, right.bytes) == ("host clock", 2 * 3 * 40 * 4)
    assert right.roofline == pytest.approx(
        max(right.bytes / right.peak_bytes_s, right.flops / right.peak_flops_s) / right.median_s
    )
    (reported,) = json.loads((tmp_path / "times.json").read_text())["benchmarks"]
    assert reported["name"] == f"{CASE}[right]"
    assert reported["stats"]["data"] == list(right.samples_s)
    assert (tmp_path / "out/report.html").exists()


def test_the_gate_times_the_working_tree_against_the_ref(tmp_path):
    first = commit(tmp_path, files(same=1e-3, slowed=1e-3, removed=1e-3))
    seconds = {"same": 1e-3, "slowed": 2e-3, "removed": 0, "new": 1e-3}
    (tmp_path / "costs.py").write_text(files(**seconds)["costs.py"])
    done = bench(tmp_path, "-k", CASE, "--base", "HEAD", backends=seconds)

    assert done.returncode == 1, done.stderr
    comparison = read_comparison(tmp_path / "out")
    assert [(s.backend, s.verdict, round(s.ratio, 3), s.rounds) for s in comparison.speeds] == [
        ("slowed", Verdict.SLOWER, 2.0, 16),  # a suspect, so it was measured again
        ("same", Verdict.SAME, 1.0, 8),
    ]
    assert [(c.backend, c.change) for c in comparison.changes] == [("removed", Change.UNSUPPORTED)]
    assert (comparison.base.commit, comparison.head.dirty) == (first, True)
    assert "new is not compared" in done.stderr
    head = read_results(tmp_path / "out")
    assert {each.backend: each.status for each in head.benches}["new"] is Status.PASS
    assert compare(read_results(tmp_path / "out/base"), head).speeds == comparison.speeds


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "nothing_like_it"], "selects no benchmark"),
        (["-k", "a and"], "Wrong expression passed to '-k'"),
        (["--base", "HEAD~"], "cannot start at the base"),
        (["--budget", "nan"], "--budget is above 0"),
    ],
)
def test_bad_usage_exits_2_and_keeps_earlier_results(tmp_path, arguments, message):
    commit(tmp_path, {"mine.py": "import not_installed", "out/results.jsonl": "earlier"})
    commit(tmp_path, files(right=1e-3))
    done = bench(tmp_path, *arguments, backends=["right"])
    assert (done.returncode, (tmp_path / "out/results.jsonl").read_text()) == (2, "earlier")
    assert message in done.stderr
