"""Made-up runs that exercise every part of the report. None of their figures is a measurement."""

import itertools
import random
from dataclasses import replace

from kernelgauge.reports.results import Bench, Check, Device, Mismatch, Results, Run, Status

GPU = Device(device="Test GPU", driver="1.0", gpu=True, versions={"library": "2.0"})
CPU = Device(device="Test CPU")
AXES = {
    "dtype": ["f32", "f16", "bf16"],
    "rows": [1, 5, 64],
    "cols": [1, 24, 31, 32, 33, 64, 65, 97, 128],
    "x": ["dense", "padded", "transposed"],
}
TAIL = Mismatch(
    output="out",
    shape=(5, 33),
    index=(4, 32),
    got="0",
    expected="0.031",
    bound=1e-4,
    wrong=5,
    total=165,
    where="only the last column",
    picture=("0" * 31 + "9",) * 5,
)


def check(op="softmax", backend="tiled", status=Status.PASS, axes=None, kind=Check, **more):
    axes = axes or {"cols": 1}
    case = f"{op}[{'-'.join(f'{name}:{value}' for name, value in axes.items())}]"
    rerun = f"kernelgauge run --backend {backend} -k '{case}'"
    fields = {"case": case, "rerun": rerun, **more}
    return kind(op=op, backend=backend, status=status, axes=axes, **fields)


def results(*verdicts, source="", warnings=(), **run):
    run.setdefault("backends", {"tiled": GPU, "vendor": GPU, "plain": CPU})
    return Results(
        Run(**run),
        tuple(verdict for verdict in verdicts if not isinstance(verdict, Bench)),
        tuple(verdict for verdict in verdicts if isinstance(verdict, Bench)),
        source,
        warnings,
    )


def checks():
    """`tiled` has a tail bug in softmax and no rope; `vendor` has a known defect in rope."""
    chance = random.Random(0)
    for op, backend in itertools.product(["softmax", "rope"], ["tiled", "vendor", "plain"]):
        if (op, backend) == ("rope", "tiled"):
            continue
        for values in itertools.product(*AXES.values()):
            axes = dict(zip(AXES, values, strict=True))
            one = check(op, backend, axes=axes, ratio=chance.random() ** 2 * 0.6)
            if backend == "tiled":
                one = replace(one, precision="fast math")
            if backend == "tiled" and axes["dtype"] == "bf16" and axes["cols"] % 32 == 1:
                wrong = {"fault": "wrong values", "reason": "5 of 165 elements are wrong"}
                one = replace(one, status=Status.FAIL, ratio=310.0, mismatch=TAIL, **wrong)
            if (op, backend, axes["x"]) == ("rope", "vendor", "transposed"):
                one = replace(one, status=Status.KNOWN, ratio=40.0, defect="strides ignored")
            if backend == "plain" and axes["dtype"] == "bf16":
                one = replace(one, status=Status.UNSUPPORTED, ratio=None, reason="no bf16")
            yield one


def benches(slowdown=1.0, seed=0):
    """`tiled` takes half of `vendor`'s time, times `slowdown` at n = 4."""
    chance = random.Random(seed)
    shapes = itertools.product([("decode", 4096), ("output head", 32000)], range(1, 10))
    for ((name, m), n), backend in itertools.product(shapes, ["tiled", "vendor"]):
        seconds = m * (4 + n) * 1e-9 * (2 if backend == "vendor" else 1)
        seconds *= slowdown if (backend, n) == ("tiled", 4) else 1
        yield check(
            "matmul",
            backend,
            axes={"m": m, "n": n, "dtype": "f16"},
            kind=Bench,
            ratio=0.2,
            name=name,
            sweep="n",
            median_s=seconds,
            samples_s=tuple(seconds * chance.gauss(1, 0.003) for _ in range(20)),
            bytes=m * 8192,
            flops=m * n * 8192,
            roofline=m * 8192 / 2e12 / seconds,
            method="events",
            peak_bytes_s=2e12,
            peak_flops_s=1e13,
        )


def branch():
    """Ten commits. The seventh makes one benchmark 20% slower, and the last also has checks."""
    return [
        results(
            *benches(1.2 if day >= 6 else 1.0, seed=day),
            *(checks() if day == 9 else ()),
            commit=f"{day}c0ffee" * 5,
            branch="main",
            started=f"2026-01-1{day}T00:00:00+00:00",
            absent={"other": "pip install other"},
        )
        for day in range(10)
    ]
