"""A plug-in whose kernel takes as long as it is told to, for testing the timer and the gate."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import kernelgauge as kg
from kernelgauge import cuda, draw
from kernelgauge.call import Call, Tensor
from kernelgauge.case import Case, Work
from kernelgauge.op import Benchmark, Op
from kernelgauge.references.expected import exactly
from kernelgauge.sampling import sample_rows

# gate.py edits this line to plant a slowdown in the cases that are marked for it.
EXTRA_WORK = 0.0

TILE = 4096
MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


def paced_copy(x, *, steps, marked):
    """A copy."""
    return exactly(x)


@dataclass(frozen=True, kw_only=True)
class PacedCase(Case):
    tiles: int = 16
    steps: int = 0
    marked: bool = False

    def work(self):
        return Work(bytes=8 * TILE * self.tiles)


def inputs(case, rng):
    x = Tensor(draw.normal(rng, (case.tiles, TILE), "f32"))
    return Call({"x": x, "steps": case.steps, "marked": case.marked}, x.like())


def spread(low, high, count):
    return [round(value) for value in np.geomspace(low, high, count)]


CASES = [
    *(PacedCase(tiles=tiles) for tiles in spread(8, 2560, 25)),
    *(PacedCase(steps=steps) for steps in spread(200, 100_000, 25)),
    # From just over 20 µs on an H100.
    *(PacedCase(tiles=tiles, marked=True) for tiles in (2048, 4096)),
    *(PacedCase(steps=steps, marked=True) for steps in (9600, 48_000)),
]

OP = Op(
    reference=paced_copy,
    case=PacedCase,
    inputs=inputs,
    quick=[],
    benchmarks=[Benchmark("yardstick", case, PacedCase()) for case in CASES],
    sample=sample_rows("x"),
)

backend = kg.Backend("yardstick", arrays="cupy")


@backend.kernel("paced_copy", dtypes=["f32"])
def kernel(x, *, steps, marked, out):
    tiles, more = x.shape[0], 1 + EXTRA_WORK * marked
    blocks = tiles if steps else round(tiles * more)
    MODULE.launch("paced_copy", blocks, 256, x, out, tiles, round(steps * more), 0.5)
