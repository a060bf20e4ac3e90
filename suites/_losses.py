"""The cases and inputs of cross-entropy and of its gradient."""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import stored
from kernelgauge.suites import _repeats, _rows, _views

DATA = ("normal", "low", "high", "needle", "spike", "ramp", "equal", "confident", "hidden", "nan")
VOCABULARIES = (32000, 50257, 65537, 128256, 151936, 262144)


@dataclass(frozen=True, kw_only=True)
class Loss(kg.Case):
    """The logits are `[rows, cols]`. `x`, `labels` and `out` are layouts."""

    rows: int = 6
    cols: int = 64
    dtype: str = "f32"
    data: str = "normal"
    ignored: str = "some"
    ignore_index: int = -100
    x: str = "contiguous"
    labels: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    def valid(self) -> bool:
        return (
            min(self.rows, self.cols) > 0
            and abs(self.ignore_index) < 2**31
            and _repeats.fits(self.repeat, (self.rows, self.cols), self.dtype, self.x, self.out)
            and _repeats.fits(self.repeat, (self.rows,), "i32", self.labels)
        )

    def work(self) -> kg.Work:
        count = self.rows * self.cols
        return kg.Work(count * kg.DTYPES[self.dtype].itemsize + 8 * self.rows, 4 * count)


LossT = TypeVar("LossT", bound=Loss)


def _labels(case: Loss, rng: Generator) -> kg.Array:
    """Half of them at the ends of a row and at likely tile edges."""
    labels = rng.integers(0, case.cols, case.rows, np.int32)
    labels[::2] = draw.edges(rng, case.cols, len(labels[::2]))
    labels[labels == case.ignore_index] = (case.ignore_index + 1) % case.cols
    return labels


def _logits(case: Loss, rng: Generator, labels: kg.Array) -> kg.Array:
    shape, rows = (case.rows, case.cols), np.arange(case.rows)
    if case.data == "normal":
        return draw.normal(rng, shape, case.dtype, spread=2.0)
    x = rng.standard_normal(shape)
    if case.data in ("low", "high"):  # exp underflows or overflows unless the maximum is subtracted
        x += -120.0 if case.data == "low" else 120.0
    elif case.data == "needle":  # half of the row's weight, so that dropping or doubling it shows
        x = draw.plant(rng, x, np.array([np.log(case.cols) + 0.5]), every=1)
    elif case.data == "spike":  # the label's probability underflows, and its logarithm must not
        x[rows, (labels + rng.integers(1, max(case.cols, 2), case.rows)) % case.cols] = 150.0
    elif case.data == "ramp":  # the running maximum changes in every tile
        x = x / 4 + np.linspace(-30.0, 30.0, case.cols)
        x[rows, labels] -= 62.0 * (labels == case.cols - 1)
    elif case.data == "equal":  # a narrow sum stalls or overflows on so many ones
        x[...] = np.rint(8 * x[:, :1])
    elif case.data == "confident":  # the loss is a small difference of large terms
        x[rows, labels] = np.log(case.cols) + 4
    elif case.data == "hidden":  # banned tokens fill the first tiles, and padding the last
        columns = np.arange(case.cols)
        banned = (columns < case.cols // 2) | (columns > case.cols * 0.9)
        x[banned & (columns != labels[:, None])] = -np.inf
    elif case.data == "nan":
        x = draw.plant(rng, x, np.array([np.nan, np.inf]), every=3)
    return stored(x, case.dtype)


def arguments(case: Loss, rng: Generator) -> dict[str, Any]:
    labels = _labels(case, rng)
    logits = kg.Tensor(_logits(case, rng, labels), case.x, repeat=case.repeat)
    ignored = {"none": slice(0), "some": slice(1, None, 4), "all": slice(None)}[case.ignored]
    # Kernels differ on an ignored row that holds a NaN, and either answer can be defended.
    spared = labels.copy()
    labels[ignored] = case.ignore_index
    if case.data == "nan":
        spoiled = ~np.isfinite(logits.values.astype(np.float32)).all(-1)
        labels[spoiled] = spared[spoiled]
    return {
        "logits": logits,
        "labels": kg.Tensor(labels, case.labels, repeat=case.repeat),
        "ignore_index": case.ignore_index,
    }


def quick(layouts: _rows.Layouts) -> list[kg.Matrix]:
    dtypes = draw.FLOAT_DTYPES
    layouts = {"x": kg.LAYOUTS, "labels": _rows.VECTOR_LAYOUTS, **layouts}
    return [
        _rows.tails(("needle", "low", "hidden")),
        kg.Matrix(
            "every kind of data", {"data": DATA, "cols": (3, 136, 4099), "dtype": dtypes, "rows": 7}
        ),
        kg.Matrix(
            "ignored labels, inside the vocabulary and outside it",
            {
                "ignored": ("none", "some", "all"),
                "ignore_index": (-100, -1, 0, 5, 1_000_000),
                "dtype": dtypes,
            },
        ),
        kg.Matrix(
            "real vocabularies",
            {
                "cols": VOCABULARIES,
                "data": ("needle", "hidden", "equal", "low", "spike", "ramp"),
                "dtype": dtypes,
                "rows": 3,
            },
            pairwise=False,
        ),
        kg.Matrix(
            "needles and sums past f16 in a long row",
            {"cols": 70001, "data": ("needle", "equal"), "dtype": ("f32", "f16"), "rows": 3},
        ),
        _rows.grid_limits()[0],
        kg.Matrix(
            "one array strided or misaligned",
            {**_rows.one_at_a_time(layouts), "cols": (64, 1031), "dtype": ("f32", "bf16")},
        ),
        kg.Matrix(
            "every array laid out differently",
            {**layouts, "rows": (1, 9), "cols": (33, 520), "dtype": dtypes},
            pairwise=False,
        ),
        _views.together(list(layouts), ["f16"], ("step2", "offset1")),
        kg.Matrix("padded rows in f16", {"x": "padded", "dtype": "f16"}),
    ]


FULL = [
    kg.Matrix(
        "every vocabulary with every kind of data",
        {"cols": VOCABULARIES, "data": DATA, "dtype": draw.FLOAT_DTYPES, "rows": 3},
    ),
    _rows.crossed(DATA)[1],
]


def benchmarks(case: type[LossT]) -> list[kg.Benchmark[LossT]]:
    return [
        kg.Benchmark(
            name,
            case(rows=rows, cols=cols, dtype="bf16", ignored="none"),
            case(rows=rows // 256, cols=cols, ignored="none"),
        )
        for name, rows, cols in [
            ("Llama-2 vocabulary, 4096 tokens", 4096, 32000),
            ("GPT-2 vocabulary, 2048 tokens", 2048, 50257),
            ("Llama-3 vocabulary, 1024 tokens", 1024, 128256),
        ]
    ]


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """Some rows of every array, those of one axis too."""
    rows = kg.some_of(rng, len(call.arguments["labels"].values), 6)
    picked = call.substituted(lambda _, tensor: tensor.values[rows])
    return kg.Sample({"out": rows}, lambda: op.reference(**picked))
