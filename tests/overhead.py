"""Measures the harness's own cost for a small case, against an empty parametrized pytest test.

    python -m tests.overhead

Each command runs with few items and with many, and the difference leaves out starting up. CPU time
is that of the command and all of its processes. Exits 1 if a case costs over 10 times the test.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

TARGET = 10
FEW = 20

EMPTY = """
import os
import pytest

@pytest.mark.parametrize("number", range(int(os.environ["ITEMS"])))
def test_empty(number): ...
"""
# The inputs, the reference and the kernel are next to free, so all the cost is the harness's.
SMALL = """
import os
from dataclasses import dataclass
import kernelgauge as kg
from kernelgauge.references.expected import rounded

def copy(x):
    return rounded(x, "f32")

@dataclass(frozen=True, kw_only=True)
class Copy(kg.Case):
    number: int = 0

def inputs(case, rng):
    x = kg.Tensor(rng.random((4, 64), "float32"))
    return kg.Call({"x": x}, x.like())

numbers = [kg.Matrix(str(n), {"number": n}) for n in range(int(os.environ["ITEMS"]))]
kg.Op(reference=copy, case=Copy, inputs=inputs, quick=numbers)

@kg.Backend("small").kernel("copy")
def kernel(x, *, out):
    out[...] = x
"""
COMMANDS = {
    "empty pytest test": "pytest -q --disable-plugin-autoload test_empty.py",
    "kernelgauge case": "kernelgauge run --plugin small.py --backend small -n 0",
}


def cost(command, items, folder):
    """Seconds of CPU time and of wall time."""

    def clocks():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([used.ru_utime + used.ru_stime, time.perf_counter()])

    before = clocks()
    subprocess.run(
        [sys.executable, "-m", *command.split()],
        cwd=folder,
        env={**os.environ, "ITEMS": str(items)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return clocks() - before


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3, help="the least time of each counts")
    options = parser.parse_args()
    each = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_empty.py").write_text(EMPTY)
        Path(folder, "small.py").write_text(SMALL)
        for name, command in COMMANDS.items():
            few, many = (
                np.min([cost(command, items, folder) for _ in range(options.rounds)], axis=0)
                for items in (FEW, FEW + options.items)
            )
            cpu, wall = each[name] = (many - few) / options.items
            print(f"{name:20} {cpu * 1e3:6.2f} ms CPU {wall * 1e3:6.2f} ms wall")
    ratios = each["kernelgauge case"] / each["empty pytest test"]
    print(
        f"{'ratio':20} {ratios[0]:6.1f} x  CPU {ratios[1]:6.1f} x  wall (target: {TARGET} at most)"
    )
    return int(ratios.max() > TARGET)


if __name__ == "__main__":
    sys.exit(main())
