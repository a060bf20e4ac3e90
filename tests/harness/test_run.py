"""`kernelgauge run`, from end to end."""

import json
import shlex
import shutil
from collections import Counter
from importlib.util import find_spec
from xml.etree import ElementTree

from tests.harness.commands import ON_TOY, TOY, execute
from tests.requirements import require

EXAMPLE = """
import kernelgauge as kg

mine = kg.Backend("mine", arrays="torch", device="cpu")  # arrays: numpy, torch, cupy or wgpu

@mine.kernel("softmax", dtypes=["f32", "f16", "bf16"])
def softmax(x, *, scale, out):
    out.copy_((x.float() * scale).softmax(-1))
"""


def test_the_plug_in_example_passes_on_the_hardest_values(command, tmp_path):
    require(find_spec("torch"), "install kernelgauge's torch extra")
    (tmp_path / "mine.py").write_text(EXAMPLE)
    ran = command("run", "--plugin", "mine.py", "--backend", "mine", "-k", "hidden or nan or alibi")
    assert ran.status == 0, ran.stdout
    checks = ran.checks("kernelgauge-results").values()
    counts = Counter(check["status"] for check in checks)
    assert counts["pass"] > counts["unsupported"] > 0
    assert all("does not name" in c["reason"] for c in checks if c["status"] != "pass")
    assert "No GPU took part" in ran.stdout


def test_the_results_file_keeps_the_contract(toy_run):
    run, *checks = toy_run.lines()
    assert (run["kind"], run["schema"], run["seed"], run["planned"]) == ("run", 1, 5, 24)
    assert run["versions"].keys() >= {"numpy", "kernelgauge"}
    assert "commit" in run
    assert run["backends"]["moody"].keys() >= {"device", "driver"}
    for check in checks:
        assert check["kind"] == "check"
        assert check.keys() >= {"op", "case", "backend", "status", "ratio", "reason"}
        assert (check["status"] == "pass") == (check["ratio"] is not None and check["ratio"] <= 1)
    assert Counter((check["backend"], check["status"]) for check in checks) == {
        ("moody", "pass"): 8,
        ("moody", "fail"): 2,
        ("moody", "crash"): 1,
        ("moody", "unsupported"): 1,
        ("plain", "pass"): 2,
        ("plain", "unsupported"): 10,
    }
    assert toy_run.status == 1
    assert (toy_run.folder / "out" / "report.html").is_file()


def test_all_backends_share_a_case_s_inputs_and_reference(toy_run):
    assert len(toy_run.notes("inputs")) == len(toy_run.notes("references")) == 12


def test_a_failure_says_what_is_wrong_and_where(toy_run):
    reason = toy_run.checks()["toy[act:wrong]", "moody"]["reason"]
    assert reason.startswith("out[1, 2] is ")
    assert reason.endswith("1 of 24 wrong, at [1, 2]")
    assert reason in toy_run.stdout


def test_the_first_crash_is_told_before_the_run_ends(toy_run):
    assert "crash: toy[act:segfault] on moody: the process died of SIGSEGV" in toy_run.stderr


def test_a_kernel_s_text_stays_text(toy_run):
    assert r"[bold red]x[/nope] \x1b]0;title\x07\x1b[2J <script>" in toy_run.stdout
    assert not set("\x1b\x07\u202e") & set(toy_run.stdout + toy_run.stderr)
    json.dumps(toy_run.lines(), ensure_ascii=False).encode()  # raises on a lone surrogate
    assert "<script>alert" not in (toy_run.folder / "out" / "report.html").read_text("utf-8")


def test_junit_xml_has_every_check(toy_run):
    suite = ElementTree.parse(toy_run.folder / "j.xml").find("testsuite").attrib
    assert (suite["tests"], suite["failures"], suite["skipped"]) == ("24", "3", "11")


def test_the_printed_command_reruns_that_case_alone(toy_run, command):
    key = ("toy[act:wrong]", "moody")
    first = toy_run.checks()[key]
    assert f"rerun: {first['rerun']}\n" in toy_run.stdout
    again = command(*shlex.split(first["rerun"])[1:])
    assert again.status == 1
    assert {k: c["reason"] for k, c in again.checks("kernelgauge-rerun").items()} == {
        key: first["reason"]
    }


def test_last_failed_then_exit_first(toy_run, command, tmp_path):
    shutil.copytree(toy_run.folder / "out", tmp_path / "out")
    ran = command("run", *ON_TOY, "-n0", "--out=out", "--lf", "-x")
    run, *checks = ran.lines()
    assert (ran.status, run["planned"], len(checks)) == (1, 3, 1)
    assert "Unfinished: 1 of 3" in ran.stdout


def test_a_user_s_pytest_settings_and_modules_do_not_interfere(tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-flag")
    for name in ("conftest.py", "numpy.py"):
        (tmp_path / name).write_text("raise SystemExit('imported')")
    command = ("kernelgauge", "run", *ON_TOY, "-k", "cols:33 and not f16", "--out=out")
    ran = execute(tmp_path, *command, PYTEST_ADDOPTS="--nor-this")
    assert ran.status == 0, ran.stderr
    assert {case for case, _ in ran.checks()} == {"toy[cols:33]", "toy[cols:33-shift:on]"}


def test_a_run_of_only_unsupported_cases_is_no_success(command):
    ran = command("run", *ON_TOY, "-k", "toy[act:decline]")
    assert ran.status == 2
    assert "every selected case is unsupported" in ran.stderr
    assert "No case of toy ran on moody: not today" in ran.stdout


def test_a_backend_without_a_case_is_named_and_an_idle_gpu_does_not_count(command, tmp_path):
    (tmp_path / "idle.py").write_text(
        "import kernelgauge as kg\nkg.Backend('idle', start=lambda _: kg.Device(gpu=True))"
    )
    more = ("--plugin=idle.py", "--backend=idle", "--require-gpu", "-k", "toy[]")
    ran = command("run", *ON_TOY, *more)
    assert (ran.status, ran.stderr) == (2, "kernelgauge: --require-gpu: no case ran on a GPU\n")
    assert "No case was checked on idle.\nNo GPU took part" in ran.stdout


def test_list_and_doctor(command):
    listed = command("list", "--plugin", TOY, "--backend", "plain")
    assert listed.status == 0
    assert listed.stdout.startswith("toy(x, *, gain, shift=None, act='none')\n")
    cases = command("list", "--plugin", TOY, "--op", "toy", "--cases").stdout.split()
    assert (len(cases), cases.count("toy[]")) == (12, 1)

    doctor = command("doctor", "--backend", "numpy")
    assert doctor.status == 0
    assert "\nnumpy: " in doctor.stdout
    assert "No backend runs on a GPU here." in doctor.stdout
