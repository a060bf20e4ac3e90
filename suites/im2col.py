"""Unfolding patches: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.im2col import im2col
from kernelgauge.suites import _elementwise as elementwise
from kernelgauge.suites import _views
from kernelgauge.suites._elementwise import DTYPES

_OPTIONS = ("kernel", "stride", "padding", "dilation")


@dataclass(frozen=True, kw_only=True)
class Im2col(kg.Case):
    """With `dims` 1 there is no height, and its options keep their defaults."""

    dims: int = 2
    batch: int = 2
    channels: int = 3
    height: int = 7
    width: int = 10
    kernel_h: int = 2
    kernel_w: int = 3
    stride_h: int = 1
    stride_w: int = 1
    padding_h: int = 0
    padding_w: int = 0
    dilation_h: int = 1
    dilation_w: int = 1
    dtype: str = "f32"
    out_dtype: str = "same"
    data: str = "normal"
    x: str = "contiguous"
    out: str = "contiguous"
    repeat: int = 1

    def option(self, name: str) -> tuple[int, ...]:
        return (getattr(self, f"{name}_h"), getattr(self, f"{name}_w"))[-self.dims :]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, self.channels, *(self.height, self.width)[-self.dims :])

    @property
    def patches(self) -> list[int]:
        axes = zip(self.shape[2:], *map(self.option, _OPTIONS), strict=True)
        return [(n + 2 * pad - (k - 1) * gap - 1) // step + 1 for n, k, step, pad, gap in axes]

    @property
    def output(self) -> kg.Output:
        rows = self.channels * math.prod(self.option("kernel"))
        dtype = self.dtype if self.out_dtype == "same" else self.out_dtype
        shape = (self.batch, rows, math.prod(self.patches))
        return kg.Output(shape, dtype, self.out, repeat=self.repeat)

    def valid(self) -> bool:
        if self.dims not in (1, 2) or min(self.option("padding")) < 0:
            return False
        positive = (*self.option("kernel"), *self.option("stride"), *self.option("dilation"))
        unused = ("height", *(f"{name}_h" for name in _OPTIONS)) if self.dims == 1 else ()
        repeatable = {self.x, self.out} == {"contiguous"} and self.channels % 8 == 0
        return (
            min(*self.shape, *positive, self.repeat) > 0
            and min(self.patches) > 0
            and all(getattr(self, axis) == getattr(Im2col, axis) for axis in unused)
            and self.out_dtype != self.dtype
            and (self.repeat == 1 or repeatable)
        )

    def work(self) -> kg.Work:
        written = math.prod(self.output.shape)
        read = min(math.prod(self.shape), written) * kg.DTYPES[self.dtype].itemsize
        return kg.Work(read + written * kg.DTYPES[self.output.dtype].itemsize)

    def elements(self) -> int:
        sides = zip(self.shape[2:], self.option("padding"), strict=True)
        padded = self.batch * self.channels * math.prod(size + 2 * pad for size, pad in sides)
        return padded + math.prod(self.output.shape)


def inputs(case: Im2col, rng: Generator) -> kg.Call:
    values = elementwise.values(rng, case.shape, case.dtype, case.data)
    arguments: dict[str, Any] = {name: case.option(name) for name in _OPTIONS}
    if case.out_dtype != "same":
        arguments["out_dtype"] = case.out_dtype
    return kg.Call({"x": kg.Tensor(values, case.x, repeat=case.repeat), **arguments}, case.output)


def sample(op: kg.Op[Any], call: kg.Call, rng: Generator) -> kg.Sample:
    """Every patch of a few channels, in the first and last images."""
    arguments = call.values()
    x, taps = arguments["x"], math.prod(arguments["kernel"])
    images, channels = kg.some_of(rng, x.shape[0], 2), kg.some_of(rng, x.shape[1], 3)
    rows = (channels[:, None] * taps + np.arange(taps)).ravel()
    arguments["x"] = x[np.ix_(images, channels)]
    return kg.Sample({"out": np.ix_(images, rows)}, lambda: op.reference(**arguments))


ALONG_W = {"kernel_w": (1, 3, 4), "stride_w": (1, 2, 3), "padding_w": (0, 1, 5)}
ALONG_W["dilation_w"] = (1, 2, 3)
ALONG_H = {axis.replace("_w", "_h"): values for axis, values in ALONG_W.items()}
TYPES = {"dtype": DTYPES, "out_dtype": ("same", "f16", "f32")}
QUICK = [
    kg.Matrix(
        "stride, padding and dilation, different along each axis",
        {
            **ALONG_H,
            **ALONG_W,
            ("height", "width"): [(11, 16), (20, 13), (2, 3), (1, 33)],
            "dtype": DTYPES,
            "data": ("normal", "special", "nan"),
        },
    ),
    kg.Matrix("one dimension", {"dims": 1, **ALONG_W, "width": (3, 20, 64, 301), **TYPES}),
    kg.Matrix(
        "tails of the patches and of the channels",
        {
            "width": (*draw.TAILS, 1025),
            "channels": (1, 2, 5, 17, 33),
            ("dims", "height"): [(1, 7), (2, 2), (2, 4)],
            "padding_w": 1,
            "dtype": DTYPES,
        },
        pairwise=False,
    ),
    kg.Matrix(
        "each axis past a grid dimension, and large kernels",
        {
            ("batch", "channels", "height", "width", "kernel_h", "kernel_w"): [
                *((65537, 1, 1, 1, 1, 1), (1, 65537, 1, 2, 1, 2), (1, 1, 65538, 1, 2, 1)),
                *((1, 1, 1, width + 1, 1, 2) for width in draw.GRID_EDGES),
                *((260, 1, 253, 1, 1, 1), (1, 2, 36, 36, 33, 34), (1, 1, 1, 1100, 1, 1030)),
            ],
            "dtype": DTYPES,
        },
        pairwise=False,
    ),
    *(
        kg.Matrix(
            f"strides and alignment of {operand}",
            {
                operand: layouts,
                ("dims", "batch", "width", "padding_w"): [
                    (2, 2, 16, 1),
                    (1, 3, 33, 2),
                    (2, 1, 9, 0),
                ],
                "dtype": DTYPES,
            },
        )
        for operand, layouts in (("x", kg.LAYOUTS), ("out", kg.OUTPUT_LAYOUTS))
    ),
    _views.together(("x", "out"), ["f32"], ["offset1"], width=16, padding_w=1),
]
FULL = [
    kg.Matrix(
        "enough patches to fill a GPU, where kernels divide the work in another way",
        {"batch": 1, "channels": 8, "height": 17, "width": 34, "repeat": 600, "dtype": "f16"},
    ),
    kg.Matrix(
        "every pair of layouts",
        {"x": kg.LAYOUTS, "out": kg.OUTPUT_LAYOUTS, **ALONG_H, **ALONG_W, **TYPES, "height": 12},
    ),
]
HUGE = [
    *(
        kg.Matrix(f"{name}'s offsets past 32 bits", {name: ("far31", "far32"), "dtype": "f16"})
        for name in ("x", "out")
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 elements",
        {"channels": 8, "height": 65, "width": 130, "repeat": (2735, 5467), "dtype": "f16"},
    ),
]

_SAME_3X3 = Im2col(kernel_h=3, padding_h=1, padding_w=1, dtype="f16")


def _benchmark(name: str, case: Im2col) -> kg.Benchmark[Im2col]:
    return kg.Benchmark(name, case, replace(case, batch=1, channels=max(case.channels // 64, 1)))


OP = kg.Op(
    reference=im2col,
    case=Im2col,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[
        _benchmark("Stable Diffusion UNet", replace(_SAME_3X3, channels=640, height=64, width=64)),
        _benchmark(
            "Stable Diffusion VAE", replace(_SAME_3X3, batch=1, channels=256, height=256, width=256)
        ),
        _benchmark(
            "Whisper-large second convolution",
            Im2col(
                dims=1, batch=8, channels=1280, width=3000, stride_w=2, padding_w=1, dtype="f16"
            ),
        ),
        _benchmark(
            "ViT-L/14 patches, 32 images",
            Im2col(
                batch=32, height=336, width=336, kernel_h=14, kernel_w=14, stride_h=14, stride_w=14
            ),
        ),
    ],
    sample=sample,
)
