"""A plug-in with a tiny op, whose cases tell its kernel how to misbehave.

`act` reaches the kernel as an option, so one run can hold a crash, a hang and a pass.
"""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import kernelgauge as kg
from kernelgauge.references.approx import given
from kernelgauge.references.expected import rounded

HOSTILE = "[bold red]x[/nope] \x1b]0;title\x07\x1b[2J <script>alert(1)</script> \u202e \udc80 é"
SLEEPER = [sys.executable, "-S", "-c", "import time; time.sleep(600)"]


def note(name, text):
    """Leave a line for the test to read."""
    if folder := os.environ.get("TOY_NOTES"):
        with Path(folder, name).open("a") as file:
            print(text, file=file)


def toy(x, *, gain, shift=None, act="none"):
    """`x * gain + shift`."""
    note("references", f"{x.shape} {x.dtype} {shift} {act} {x.flat[0]}")
    return rounded(given(x) * gain + (shift or 0.0), kg.dtype_name(x.dtype))


@dataclass(frozen=True, kw_only=True)
class Toy(kg.Case):
    rows: int = 3
    cols: int = 8
    dtype: str = "f32"
    shift: bool = False
    act: str = "none"
    x: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    def valid(self):
        return min(self.rows, self.cols, self.repeat) > 0

    def work(self):
        return kg.Work(8 * self.rows * self.cols)


def inputs(case, rng):
    note("inputs", case)
    values = kg.draw.normal(rng, (case.rows, case.cols), case.dtype)
    x = kg.Tensor(values, case.x, repeat=case.repeat)
    arguments = {"x": x, "gain": 1.5, "shift": 0.25 if case.shift else None, "act": case.act}
    return kg.Call(arguments, x.like(case.out))


def fail_with(error):
    raise error


def leave_children():
    for detached in (False, True):
        note("children", subprocess.Popen(SLEEPER, start_new_session=detached).pid)
    if (forked := os.fork()) == 0:
        time.sleep(600)
    note("children", forked)


def hang():
    note("hanging", os.getpid())
    time.sleep(600)


ACTS = {
    "none": lambda: None,
    "segfault": lambda: ctypes.string_at(0),
    "abort": lambda: (print("noise\n" * 50 + "last words"), os.abort()),
    "quit": lambda: os._exit(0),
    "exit": lambda: sys.exit(0),
    "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "parricide": lambda: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(600)),
    "orphans": lambda: (leave_children(), os._exit(3)),
    "hang": hang,
    "hang_in_c": lambda: ctypes.PyDLL(None).sleep(600),  # PyDLL keeps the GIL
    "hang_with_children": lambda: (leave_children(), hang()),
    "no_memory": lambda: np.empty(1 << 60, np.uint8),
    "hostile": lambda: fail_with(ValueError(HOSTILE)),
    "decline": lambda: fail_with(kg.Unsupported("not today")),
    "wrong": lambda: None,
}

OP = kg.Op(
    reference=toy,
    case=Toy,
    inputs=inputs,
    quick=[
        kg.Matrix(
            "plain",
            {"cols": (8, 33), "dtype": ("f32", "f16"), "shift": (False, True)},
            triples=[("cols", "dtype", "shift")],
        ),
        kg.Matrix("trouble", {"act": ("wrong", "segfault", "hostile", "decline")}),
    ],
    full=[
        kg.Matrix("every act", {"act": list(ACTS)}),
        kg.Matrix("layouts", {"x": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS}, pairwise=False),
    ],
)

moody = kg.Backend("moody")
plain = kg.Backend("plain")


@moody.kernel("toy", dtypes=["f32", "f16"])
def moody_kernel(x, *, gain, shift, act, out):
    ACTS[act]()
    out[...] = x.astype(np.float32) * gain + (shift or 0.0)
    if act == "wrong":
        out[1, 2] += 1


@plain.kernel("toy", dtypes=["f32"])
def plain_kernel(x, *, gain):
    return x * np.float32(gain)
