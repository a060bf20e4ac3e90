"""Matrix multiplication with quantized weights: its cases, its inputs and its benchmarks."""

import math
from dataclasses import dataclass, replace

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references import blocks
from kernelgauge.references.matmul_quant import matmul_quant
from kernelgauge.suites import _quantized, _repeats, _views
from kernelgauge.suites._quantized import DATA, FORMATS, SHARP
from kernelgauge.suites.matmul import Matmul


@dataclass(frozen=True, kw_only=True)
class MatmulQuant(Matmul):
    """`dtype` is the activations'. `k` is rounded up to whole blocks."""

    format: str = "q4_0"
    k: int = 64
    dtype: str = "f32"
    b: str = "transposed"

    @property
    def whole(self) -> "MatmulQuant":
        return replace(self, k=self.k + -self.k % blocks.FORMATS[self.format].size)

    def can_repeat(self) -> bool:
        *rows, depth = self.whole.shapes[0]
        packed = (*rows, blocks.row_bytes(depth, self.format))
        return super().can_repeat() and _repeats.fits(self.repeat, packed, "u8")

    def work(self) -> kg.Work:
        (*rows, depth), b, out = self.whole.shapes
        weights = math.prod(rows) * blocks.row_bytes(depth, self.format)
        floats = (math.prod(b) + math.prod(out)) * kg.DTYPES[self.dtype].itemsize
        return kg.Work(weights + floats, 2 * math.prod(out) * depth, "f16")

    def elements(self) -> int:
        return self.ratio * sum(map(math.prod, self.whole.shapes))


def inputs(case: MatmulQuant, rng: Generator) -> kg.Call:
    a_shape, (*batch, depth, columns), shape = case.whole.shapes
    out_dtype = None if case.out_dtype == "same" else case.out_dtype
    result = kg.Output(shape, out_dtype or case.dtype, case.out, repeat=case.repeat)
    a = _quantized.weights(rng, a_shape, case.format, case.data)
    b = _quantized.activations(rng, (*batch, columns, depth), case.dtype, case.data, result.dtype)
    arguments = {
        "a": kg.Tensor(a, case.a, format=case.format, repeat=case.repeat),
        "b": kg.Tensor(b.swapaxes(-1, -2), case.b, axis=0 if batch else -1),
        "format": case.format,
        "grouped": case.ratio > 1,
        "out_dtype": out_dtype,
    }
    return kg.Call(arguments, result)


DTYPES = ("f32", "f16")
BATCHING = ("one", "two", "shared_a", "shared_b", "outer_a", "inner_b", "crossed")
DEPTHS = (32, 96, 128, 224, 256, 288, 480, 512, 544, 1056)

QUICK = [
    kg.Matrix(
        "every format at every mat-vec width, and the first mat-mat one",
        {"format": FORMATS, "n": range(1, 10), "k": (256, 544), "m": (1, 16, 35), "data": SHARP}
        | {"dtype": DTYPES},
    ),
    kg.Matrix(
        "every format with every kind of data",
        {"format": FORMATS, "data": DATA, "dtype": draw.FLOAT_DTYPES, "n": (1, 5, 40)}
        | {"k": (32, 320)},
    ),
    kg.Matrix(
        "tails along K, in blocks",
        {"k": DEPTHS, "n": (1, 4, 40), "format": ("q4_0", "q5_1", "q8_0"), "data": SHARP},
    ),
    kg.Matrix("tails along M", {"m": draw.TAILS, "n": (1, 36), "dtype": DTYPES}, pairwise=False),
    kg.Matrix(
        "tails along N",
        {"n": draw.TAILS[4:], "m": (3, 130), "format": FORMATS, "dtype": DTYPES},
        pairwise=False,
    ),
    kg.Matrix(
        "long sums",
        {"k": (2880, 4096, 14336, 32800), "n": (1, 8, 33), "m": 5, "dtype": DTYPES}
        | {"format": ("q4_0", "q4_1", "q8_0"), "data": ("exact", "needle", "positive")},
    ),
    *(
        kg.Matrix(
            f"the strides and alignment of {operand}",
            {operand: layouts, ("m", "n", "k"): [(17, 1, 256), (33, 6, 96), (24, 40, 128)]}
            | {"dtype": DTYPES},
        )
        for operand, layouts in (
            ("a", _quantized.LAYOUTS),
            ("b", kg.LAYOUTS),
            ("out", kg.OUTPUT_LAYOUTS),
        )
    ),
    kg.Matrix(
        "batch broadcast and grouped repeat",
        {"batching": BATCHING, "ratio": (1, 3), "n": (1, 8, 36), "format": ("q4_0", "q8_0")}
        | {"a": ("contiguous", "fused"), "b": ("transposed", "permuted")},
    ),
    kg.Matrix(
        "an output dtype apart from the activations'",
        {"out_dtype": draw.FLOAT_DTYPES, "dtype": DTYPES, "n": (2, 33), "data": "positive"},
    ),
    kg.Matrix(
        "enough rows to fill a GPU",
        {"format": "q8_0", "m": 3850, "n": 8, "k": 544, "dtype": "f16", "data": "exact"},
    ),
    kg.Matrix("each axis past a grid dimension", {("m", "n"): [(65537, 1), (1, 65537)], "k": 32}),
    kg.Matrix("empty operands", {("m", "n", "k"): [(5, 3, 0), (5, 40, 0), (0, 3, 32), (5, 0, 32)]}),
    _views.together(("b", "out"), ["bf16"], n=8),
]
FULL = [
    kg.Matrix(
        "tails on all axes together",
        {"m": draw.TAILS[:12], "k": DEPTHS, "n": (1, 2, 7, 8, 9, 16, 17, 32, 65), "data": DATA}
        | {"format": FORMATS, "dtype": draw.FLOAT_DTYPES, "a": _quantized.LAYOUTS},
    ),
    kg.Matrix(
        "model-sized",
        {("m", "k"): [(1024, 3584), (576, 2880)], "n": (1, 32, 520), "format": FORMATS[:5]}
        | {"dtype": DTYPES},
    ),
    kg.Matrix(
        "a batch past a grid dimension",
        {"batching": "one", "inner": 65537, "m": 1, "n": 1, "k": 32},
    ),
]
HUGE = [
    *(
        kg.Matrix(
            f"offsets past 32 bits in {operand}",
            {operand: ("far31", "far32"), "n": (2, 40), "dtype": "f16"},
        )
        for operand in ("a", "b", "out")
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 bytes of weights",
        {"format": "q8_0", "m": 1021, "k": 1024, "n": 4, "repeat": (1935, 3869)},
    ),
]


def _benchmark(block_format: str, n: int) -> kg.Benchmark[MatmulQuant]:
    case = MatmulQuant(format=block_format, m=4096, n=n, k=14336, dtype="f16")
    small = MatmulQuant(format=block_format, m=256, n=min(n, 64), k=1792)
    return kg.Benchmark(f"Llama-3-8B down projection, {block_format}", case, small, "n")


OP = kg.Op(
    reference=matmul_quant,
    case=MatmulQuant,
    inputs=inputs,
    quick=QUICK,
    full=FULL,
    huge=HUGE,
    benchmarks=[_benchmark(name, n) for name in ("q4_0", "q8_0") for n in (1, 8, 512)],
    sample=kg.sample_rows("a", axis=-2),
)
