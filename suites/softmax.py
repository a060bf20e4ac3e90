"""Softmax: its cases, its inputs and its benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.formats import FLOATS, stored
from kernelgauge.references.softmax import softmax
from kernelgauge.suites import _masks, _repeats


@dataclass(frozen=True, kw_only=True)
class Softmax(kg.Case):
    """x is `[rows, cols]`, or `[batch, heads, rows, cols]` if it has batches, heads or ALiBi."""

    batch: int = 1
    heads: int = 1
    rows: int = 6
    cols: int = 64
    dtype: str = "f32"
    data: str = "normal"
    scale: float = 0.7
    mask: str = "none"
    mask_form: str = "bhrc"
    hiding: str = "some"
    alibi: bool = False
    x: str = "contiguous"
    m: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    @property
    def shape(self) -> tuple[int, ...]:
        whole = (self.batch, self.heads, self.rows, self.cols)
        return whole if self.batch * self.heads > 1 or self.alibi else whole[2:]

    def valid(self) -> bool:
        plain_mask = (self.mask_form, self.hiding, self.m) == ("bhrc", "some", "contiguous")
        # A stride of 0 needs an axis besides the columns, which a mask of the form "c" lacks.
        return (
            min(self.shape) > 0
            and _repeats.fits(self.repeat, self.shape, self.dtype, self.x, self.out)
            and (self.repeat == 1 or self.mask == "none")
            and self.scale != 0
            and (self.mask != "none" or plain_mask)
            and (self.mask_form, self.m) != ("c", "stride0")
            # The lowest value swamps a logit, but not the largest one.
            and (self.data, self.hiding) != ("extreme", "lowest")
        )

    def work(self) -> kg.Work:
        count = self.batch * self.heads * self.rows * self.cols
        masked = 0 if self.mask == "none" else self.rows * self.cols * kg.DTYPES[self.mask].itemsize
        return kg.Work(2 * count * kg.DTYPES[self.dtype].itemsize + masked, 5 * count)


def logits(rng: Generator, shape: tuple[int, ...], dtype: str, data: str, scale: float) -> kg.Array:
    """Values that are of the kind `data` once they are multiplied by `scale`."""
    if data == "normal":
        return draw.normal(rng, shape, dtype, spread=2.0)
    scaled = rng.standard_normal(shape)
    if data in ("low", "high"):  # exp underflows or overflows unless the maximum is subtracted
        scaled += -120.0 if data == "low" else 120.0
    elif data in ("needle", "spike"):
        # A needle has half of its row's weight, so that counting it twice shows as well. A spike
        # overflows exp if the maximum missed it.
        height = np.log(shape[-1]) + 0.5 if data == "needle" else 150.0
        scaled = draw.plant(rng, scaled, np.array([height]), every=1)
    elif data == "ramp":  # the running maximum changes in every tile
        scaled = scaled / 4 + np.linspace(-30.0, 30.0, shape[-1])
    elif data == "equal":  # a narrow sum stalls or overflows on so many ones
        scaled = np.broadcast_to(np.rint(8 * scaled[..., :1]), shape)
    elif data == "hidden":
        scaled = (
            scaled + _masks.mask(rng, shape, "f32", "rows") + _masks.mask(rng, shape, "f32", "head")
        )
    x = stored(scaled / scale, dtype)
    if data == "extreme":  # a quarter of the range, so that scaling and subtracting stay finite
        ends = np.array([1.0, -1.0]) * FLOATS[dtype].largest / (4 * max(abs(scale), 1))
        specials = np.concatenate([stored(ends, dtype), draw.finite_specials(dtype)[[0, 1, 5, 7]]])
        return draw.plant(rng, x, specials, every=1)
    return draw.plant(rng, x, draw.non_finite(dtype)) if data == "nan" else x


def inputs(case: Softmax, rng: Generator) -> kg.Call:
    values = logits(rng, case.shape, case.dtype, case.data, case.scale)
    if case.mask == "none" and case.data in ("hidden", "nan"):
        # Empty rows come from masks. A kernel that takes none need not expect one.
        values[(values == -np.sign(case.scale) * np.inf).all(-1), -1] = 1
    x = kg.Tensor(values, case.x, repeat=case.repeat)
    arguments = {"x": x, "scale": case.scale}
    if case.mask != "none":
        whole = (case.batch, case.heads, case.rows, case.cols)
        shape = _masks.broadcast_shape(case.mask_form, "bhrc", whole)[-len(case.shape) :]
        arguments["mask"] = kg.Tensor(_masks.mask(rng, shape, case.mask, case.hiding), case.m)
    if case.alibi:
        arguments["alibi"] = kg.Tensor(_masks.slopes(rng, case.heads))
    return kg.Call(arguments, x.like(case.out))


DATA = ("normal", "low", "high", "needle", "spike", "ramp", "equal", "hidden", "extreme", "nan")
DTYPES = draw.FLOAT_DTYPES
MASKS = ("f16", "bf16", "f32")
MASK_FORMS = ("bhrc", "b1rc", "1hrc", "11rc", "b11c", "rc", "c")
WIDE = (1023, 1024, 1025, 2049, 3584, 4096, 4097, 8193, 16385, 32769)

QUICK = [
    kg.Matrix(
        "tails of vectors, warps and blocks",
        {"cols": (2, 3, 5, *draw.TAILS), "data": DATA, "dtype": DTYPES, "rows": (5, 9, 17)},
    ),
    kg.Matrix(
        "rows too wide for registers",
        {"cols": WIDE, "data": ("normal", "low", "needle", "spike", "nan"), "dtype": DTYPES},
    ),
    kg.Matrix(
        "rows split over blocks, and sums past f16",
        {
            "cols": (65537, 131072, 200001),
            "rows": (1, 3),
            "data": ("needle", "equal", "low", "hidden"),
            "dtype": DTYPES,
        },
    ),
    kg.Matrix(
        "enough wide rows for a block each",
        {"rows": 67, "cols": 16392, ("dtype", "data"): [("f16", "needle"), ("f32", "hidden")]},
    ),
    kg.Matrix(
        "more rows than a block or a grid dimension",
        {"rows": (1, 513, 1025, *draw.GRID_EDGES), "cols": (2, 3), "dtype": DTYPES},
        pairwise=False,
    ),
    kg.Matrix(
        "each outer axis past a grid dimension",
        {("batch", "heads"): [(65537, 1), (1, 65537)], "rows": 1, "cols": 2},
    ),
    kg.Matrix(
        "strides and alignment",
        {
            "x": kg.LAYOUTS,
            "out": kg.OUTPUT_LAYOUTS,
            ("batch", "heads", "rows"): [(1, 1, 6), (2, 3, 5), (3, 1, 4), (2, 3, 1)],
            "cols": (33, 64, 520, 1031),
            "dtype": DTYPES,
            "data": DATA,
            "scale": (0.7, -1.3),
        },
    ),
    kg.Matrix(
        "a scale of 1, which libraries give to a kernel that has no scale",
        {"scale": 1.0, "cols": (33, 256, 1025, 4096, 16385), "dtype": DTYPES}
        | {"x": ("contiguous", "padodd", "offset1"), "data": ("needle", "low", "spike")},
    ),
    kg.Matrix(
        "masks in every form",
        {
            ("batch", "heads"): [(2, 3)],
            "mask": MASKS,
            "mask_form": MASK_FORMS,
            "hiding": _masks.HIDING,
            "m": kg.LAYOUTS,
            "cols": (5, 64, 129, 1030),
            "dtype": DTYPES,
            "data": ("normal", "low", "high", "spike"),
            "scale": (0.7, -1.3, 0.088),
        },
    ),
    kg.Matrix(
        "empty first tiles and empty splits",
        {"mask": ("f16", "f32"), "hiding": _masks.HIDING, "cols": (4100, 40001), "rows": 4},
    ),
    kg.Matrix(
        "ALiBi at any head count",
        {
            "alibi": True,
            "heads": (1, 3, 6, 12),
            "batch": (1, 2),
            "rows": (1, 5, 40),
            "cols": (7, 33, 300),
            "mask": ("none", *MASKS),
            "dtype": DTYPES,
        },
    ),
    kg.Matrix("the output misaligned alone", {"out": "offset1", "dtype": DTYPES}),
]
FULL = [
    kg.Matrix(
        "every tail in every dtype with every kind of data",
        {"cols": (*draw.TAILS, *WIDE), "data": DATA, "dtype": DTYPES, "x": kg.LAYOUTS},
        triples=[("cols", "data", "dtype")],
    ),
    kg.Matrix(
        "a grid past its limit with rows that fill a warp",
        {"rows": draw.GRID_EDGES, "cols": 33, "dtype": DTYPES},
        pairwise=False,
    ),
]
HUGE = [
    kg.Matrix(
        "offsets past 32 bits",
        {
            ("x", "out"): [("far31", "contiguous"), ("far32", "contiguous"), ("padded", "far32")],
            "cols": (40, 5000),
            "dtype": "f16",
        },
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 elements",
        {"rows": 1021, "cols": 1024, "repeat": (2055, 4109), "dtype": "f16"},
    ),
]


def _benchmark(name: str, rows: int, cols: int) -> kg.Benchmark[Softmax]:
    """With another scale, a library whose softmax has none would be timed on three kernels."""
    small = Softmax(rows=max(rows // 64, 1), cols=cols, scale=1.0)
    return kg.Benchmark(name, Softmax(rows=rows, cols=cols, dtype="f16", scale=1.0), small)


OP = kg.Op(
    reference=softmax,
    case=Softmax,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        _benchmark("MoE router, 256 experts", 131072, 256),
        _benchmark("attention scores, 4096 keys", 8192, 4096),
        _benchmark("Llama-3 logits, 256 tokens", 256, 128256),
        _benchmark("Qwen2.5 logits, 4 tokens", 4, 152064),
    ],
    sample=kg.sample_rows("x"),
)
