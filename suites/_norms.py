"""The cases and inputs of RMSNorm, LayerNorm and their gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import stored
from kernelgauge.suites import _rows

DATA = ("normal", "varied", "needle", "shifted", "tiny", "large", "constant", "nan")
EPSILONS = (1e-5, 1e-6, 1e-8, 0.1, 10.0)

_LAYOUTS = {"x": kg.LAYOUTS, "w": _rows.VECTOR_LAYOUTS}
FORWARD_LAYOUTS = {**_LAYOUTS, "out": (*kg.OUTPUT_LAYOUTS, "inplace")}
BACKWARD_LAYOUTS = {**_LAYOUTS, "dy": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS, "dw": _LAYOUTS["w"]}


@dataclass(frozen=True, kw_only=True)
class Norm(_rows.Rows):
    eps: float = 1e-5
    w: str = "contiguous"

    def valid(self) -> bool:
        return super().valid() and self.eps > 0 and (self.x, self.out) != ("stride0", "inplace")

    def work(self) -> kg.Work:
        return self.moving(arrays=2, flops=5)


@dataclass(frozen=True, kw_only=True)
class NormBackward(Norm):
    """`out` is the layout of dx, and `dw` that of the parameters' gradients."""

    dy: str = "contiguous"
    dw: str = "contiguous"

    def valid(self) -> bool:
        return super().valid() and self.repeat == 1

    def work(self) -> kg.Work:
        return self.moving(arrays=3, flops=12)


NormT = TypeVar("NormT", bound=Norm)


def _shifted(rng: Generator, noise: kg.Array, dtype: str) -> kg.Array:
    """A mean far above the spread, where a variance from E[x^2] - E[x]^2 loses its digits."""
    columns = noise.shape[-1]
    # The spread must outlast the dtype's rounding, and that of a row's running sum in f32.
    ratio = min({"f32": 2000, "f16": 900, "bf16": 100}[dtype], 1.2e6 / columns)
    each_row = (*noise.shape[:-1], 1)
    means = ratio * draw.signs(rng, each_row) * rng.uniform(0.7, 1.0, each_row)
    # An outlier magnifies an error in the variance, but not one in the mean.
    return np.asarray(means + draw.plant(rng, noise, np.array([np.sqrt(columns) / 2])))


def activations(case: Norm, rng: Generator, non_finite: kg.Array) -> kg.Tensor:
    if case.data == "normal":
        values = draw.normal(rng, case.shape, case.dtype, spread=1.5, mean=0.4)
        return kg.Tensor(values, case.x, repeat=case.repeat)
    x = rng.standard_normal(case.shape)
    each_row = (*case.shape[:-1], 1)
    if case.data == "varied":  # statistics taken from another row are far off
        x = (x + rng.standard_normal(each_row)) * 2.0 ** rng.uniform(-8, 5, each_row)
    elif case.data == "needle":  # most of the row's energy, so dropping or doubling it shows
        x = draw.plant(rng, x, np.array([2.0, -2.0]) * np.sqrt(case.cols), every=1)
    elif case.data == "shifted":
        x = _shifted(rng, x, case.dtype)
    elif case.data == "tiny":  # eps is about half of the divisor, and squares underflow f16
        x *= np.sqrt(case.eps)
    elif case.data == "large":  # squares overflow f16, and in the wider dtypes so do the values
        x = (x + 1) * (8e3 if case.dtype == "f16" else 1e6)
    elif case.data == "constant":  # only eps keeps these rows finite
        rows = x.reshape(-1, case.cols)
        rows[1::3], rows[2::3] = 0.0, 8 * rows[2::3, :1]
    values = stored(x, case.dtype)
    if case.data == "nan":
        values = draw.plant(rng, values, non_finite)
    return kg.Tensor(values, case.x, repeat=case.repeat)


def parameter(case: Norm, rng: Generator, layout: str) -> kg.Tensor:
    """A weight or a bias: of either sign, and never so small that it hides its column."""
    values = draw.signs(rng, [case.cols]) * rng.uniform(0.4, 1.8, case.cols)
    return kg.Tensor(stored(values, case.dtype), layout)


def forward_arguments(case: Norm, rng: Generator) -> dict[str, Any]:
    x = activations(case, rng, draw.non_finite(case.dtype))
    return {"x": x, "weight": parameter(case, rng, case.w), "eps": case.eps}


def backward_inputs(*parameters: str) -> Callable[[NormBackward, Generator], kg.Call]:
    """An `Op.inputs` whose outputs are dx and these gradients of parameters."""

    def inputs(case: NormBackward, rng: Generator) -> kg.Call:
        # An infinity is left out: which gradients it turns to NaN depends on the formula's form.
        x = activations(case, rng, draw.non_finite(case.dtype)[:1])
        weight = parameter(case, rng, case.w)
        dy = draw.normal(rng, case.shape, case.dtype, mean=0.25)
        if case.data == "needle":  # one term carries each of a row's sums
            dy = draw.plant(rng, dy, stored(np.array([40.0, -40.0]), case.dtype), every=1)
        elif case.data in ("varied", "large"):
            # Where dy * weight follows x, the terms that cancel it in dx are at their largest.
            signs = np.sign(x.values.astype(np.float32) * weight.values.astype(np.float32))
            dy = stored(dy.astype(np.float32) + signs, case.dtype)
        arguments = {"dy": kg.Tensor(dy, case.dy), "x": x, "weight": weight, "eps": case.eps}
        outputs = {"dx": x.like(case.out), **dict.fromkeys(parameters, weight.like(case.dw))}
        return kg.Call(arguments, outputs)

    return inputs


def quick(layouts: _rows.Layouts) -> list[kg.Matrix]:
    dtypes = draw.FLOAT_DTYPES
    return [
        _rows.tails(("varied", "needle", "shifted")),
        kg.Matrix(
            "every kind of data with every eps",
            {"data": DATA, "eps": EPSILONS, "cols": (3, 37, 128, 1000), "dtype": dtypes},
            triples=[("data", "dtype")],
        ),
        kg.Matrix(
            "real hidden sizes, and rows too wide for registers",
            {
                "cols": (*_rows.HIDDEN_SIZES, 40001),
                ("dtype", "data"): [("f32", "shifted"), ("f16", "needle"), ("bf16", "varied")],
                "rows": 4,
            },
        ),
        kg.Matrix(
            "sums past f16",
            {"cols": (4096, 70000), ("dtype", "data"): [("f16", "large"), ("f16", "normal")]},
        ),
        *_rows.grid_limits(),
        *_rows.strides(layouts),
    ]


MANY_ROWS = kg.Matrix(
    "tails and splits of the sum over rows",
    {"rows": (2, 31, 33, 127, 129, 257, 1000, 2049), "cols": (8, 33), "dtype": ("f32", "bf16")},
)
FETCHED_AHEAD = kg.Matrix(
    "several rows for each multiprocessor, and rows of three vectors for each lane",
    {("rows", "cols", "dtype"): [(700, 2308, "f32"), (70, 768, "bf16")], "data": "varied"},
)


def benchmarks(case: type[NormT], *shapes: tuple[str, int, int]) -> list[kg.Benchmark[NormT]]:
    """From a name, the rows and the columns of each."""
    return [
        kg.Benchmark(
            name, case(rows=rows, cols=cols, dtype="bf16"), case(rows=-(-rows // 64), cols=cols)
        )
        for name, rows, cols in shapes
    ]


def sample_dx(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """Some rows of dx. The parameters' gradients need every row, so they are not judged."""
    sample = kg.sample_rows("dy", "x")(op, call, rng)
    return kg.Sample({"dx": sample.picks["dx"]}, sample.reference)
