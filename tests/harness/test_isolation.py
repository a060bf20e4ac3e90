"""Whatever a kernel does to its process costs one case, and nothing outlives the command."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from kernelgauge import patience
from kernelgauge.checker import Checker
from kernelgauge.patience import Patience
from kernelgauge.settings import Settings
from tests.harness.commands import KERNELGAUGE, PATIENCE, TOY, environment, is_running, read_lines

ENDINGS = [
    ("segfault", "crash", "SIGSEGV"),
    ("segfault", "crash", 'toy.py", line'),
    ("abort", "crash", "SIGABRT"),
    ("abort", "crash", "last words"),
    ("quit", "crash", "exited with status 0"),
    ("exit", "crash", "called exit(0)"),
    ("killed", "crash", "SIGKILL"),
    ("parricide", "crash", "was killed"),
    ("orphans", "crash", "exited with status 3"),
    ("no_memory", "fail", "out of memory"),
]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_each_way_to_die_costs_one_case(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_NOTES", str(tmp_path))
    with Checker(Settings(plugins=(str(TOY),))) as checker:
        for act, status, words in ENDINGS:
            check = checker.check(toy, toy.parse(f"act:{act}"), "moody")
            assert (check.status, words in check.reason) == (status, True), check.reason
            assert checker.check(toy, toy.parse(""), "moody").status == "pass"
        children = (tmp_path / "children").read_text().split()
        assert [is_running(int(pid)) for pid in children] == [False] * 3


def test_a_hang_costs_one_case_even_inside_c(toy, monkeypatch):
    with Checker(Settings(plugins=(str(TOY),))) as checker:
        for act in ("hang", "hang_in_c"):
            with monkeypatch.context() as hurried:  # the passing case keeps the long limit
                hurried.setattr(Patience, "limit", 0.2)
                check = checker.check(toy, toy.parse(f"act:{act}"), "moody")
            assert check.status == "timeout"
            assert check.reason.startswith("no result within 0.2 s")
            assert checker.check(toy, toy.parse(""), "moody").status == "pass"


def test_a_backend_that_keeps_hanging_is_not_waited_for_as_long(toy, monkeypatch):
    monkeypatch.setattr(Settings, "timeout", 0.2)
    monkeypatch.setattr(patience, "_SHORTEST_LIMIT", 0.1)
    with Checker(Settings(plugins=(str(TOY),), timeout=0.2)) as checker:
        reasons = [checker.check(toy, toy.parse("act:hang"), "moody").reason for _ in range(4)]
    assert reasons == [
        *["no result within 0.2 s"] * 3,
        "no result within 0.1 s (cut from 0.2 s after 3 hangs; see --timeout)",
    ]


def test_a_cut_limit_leaves_room_for_slow_cases_and_spares_a_chosen_one():
    assert Patience(Settings.timeout, hangs=3, slowest=2.0).limit == 20
    assert Patience(Settings.timeout, hangs=3, slowest=50.0).limit == Settings.timeout
    assert Patience(600.0, hangs=99).limit == 600


def test_a_case_over_the_memory_cap_is_declined_before_its_inputs_exist(
    check, tmp_path, monkeypatch
):
    monkeypatch.setenv("TOY_NOTES", str(tmp_path))
    for axes, settings in [("cols:100000", {"max_memory_gib": 0.01}), (f"cols:{10**15}", {})]:
        declined = check(lambda x, *, gain: x * gain, axes, settings=settings)
        assert declined.status == "unsupported"
        assert "over the memory cap" in declined.reason
    assert not (tmp_path / "inputs").exists()


@pytest.mark.parametrize(
    ("ending", "workers"),
    [
        (signal.SIGINT, "-n2"),
        (signal.SIGTERM, "-n0"),  # the command handles it as it does SIGINT
        (signal.SIGKILL, "-n0"),
        (signal.SIGKILL, "-n2"),
    ],
)
def test_ending_the_command_leaves_results_and_no_process(tmp_path, ending, workers):
    cases = "toy[] or toy[cols:9] or toy[act:hang_with_children]"
    arguments = ["run", f"--plugin={TOY}", "--backend=moody", "-k", cases, workers, "--out=out"]
    results = tmp_path / "out" / "results.jsonl"
    with subprocess.Popen(
        [*KERNELGAUGE, *arguments],
        cwd=tmp_path,
        env=environment(tmp_path),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job may ignore it
    ) as process:
        family = []
        try:
            wait_until(lambda: (tmp_path / "hanging").exists() and results.exists())
            wait_until(lambda: results.read_text().count("\n") == 3)
            family = psutil.Process(process.pid).children(recursive=True)
            # A terminal sends Ctrl-C to the whole group, and `kill` goes to one process.
            (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
            printed, _ = process.communicate(timeout=PATIENCE)
            wait_until(lambda: not any(is_running(member.pid) for member in family))
        finally:
            for member in (process, *family):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
    assert len(family) >= 5
    assert [line["status"] for line in read_lines(tmp_path / "out")[1:]] == ["pass", "pass"]
    assert "Traceback" not in printed
    if ending != signal.SIGKILL:
        assert process.returncode == 130
        assert "Unfinished: 2 of 3" in printed
        assert (tmp_path / "out" / "report.html").is_file()
