"""Running the command as a user does, and reading what it leaves."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
TOY = Path(__file__).with_name("plugins") / "toy.py"
KERNELGAUGE = (sys.executable, "-m", "kernelgauge")
PYTEST = (sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider")
ON_MOODY = ("--plugin", str(TOY), "--backend", "moody")
ON_TOY = (*ON_MOODY, "--backend", "plain")
# Far more than any of these commands needs, so that only a true hang meets it.
PATIENCE = 240


@dataclass(frozen=True)
class Ran:
    status: int
    stdout: str
    stderr: str
    folder: Path

    def lines(self, out="out"):
        return read_lines(self.folder / out)

    def checks(self, out="out"):
        return {(line["case"], line["backend"]): line for line in self.lines(out)[1:]}

    def verdicts(self, out="out"):
        return {key: (c["status"], c["fault"], c["ratio"]) for key, c in self.checks(out).items()}

    def notes(self, name):
        return (self.folder / name).read_text().splitlines()


def read_lines(folder):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    text = (folder / "results.jsonl").read_text("utf-8")
    assert text.endswith("\n")
    return [json.loads(line, parse_constant=refuse) for line in text.splitlines()]


def environment(folder, **more):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    own = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    return {**own, "PATH": path, "TOY_NOTES": str(folder), "OPENBLAS_NUM_THREADS": "1", **more}


def execute(folder, *command, cwd=None, **variables):
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd or folder,
        env=environment(folder, **variables),
        capture_output=True,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
    return Ran(done.returncode, done.stdout, done.stderr, folder)


def kernelgauge(folder, *arguments, **variables):
    return execute(folder, *KERNELGAUGE, *arguments, **variables)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
