"""What the cases of `quantize` and `dequantize` have in common."""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

import kernelgauge as kg
from kernelgauge import draw
from kernelgauge.references.blocks import FORMATS
from kernelgauge.suites import _quantized, _repeats


@dataclass(frozen=True, kw_only=True)
class Conversion(kg.Case):
    """A row has `blocks` blocks. `floats` and `packed` are the layouts of the two sides."""

    format: str = "q4_0"
    batch: int = 1
    heads: int = 1
    rows: int = 5
    blocks: int = 3
    dtype: str = "f32"
    data: str = "normal"
    global_scale: float = 1.0
    floats: str = "contiguous"
    packed: str = "contiguous"
    repeat: int = 1

    def _shape(self, cols: int) -> tuple[int, ...]:
        whole = (self.batch, self.heads, self.rows, cols)
        return whole if self.batch * self.heads > 1 else whole[2:]

    @property
    def float_shape(self) -> tuple[int, ...]:
        return self._shape(self.blocks * FORMATS[self.format].size)

    @property
    def packed_shape(self) -> tuple[int, ...]:
        return self._shape(self.blocks * FORMATS[self.format].bytes)

    @property
    def options(self) -> dict[str, Any]:
        scale = None if self.global_scale == 1 else self.global_scale
        return {"format": self.format, "global_scale": scale}

    def valid(self) -> bool:
        return (
            min(self.batch, self.heads) > 0
            and (self.global_scale == 1 or (self.format == "nvfp4" and self.global_scale > 0))
            and _repeats.fits(self.repeat, self.float_shape, self.dtype, self.floats)
            and _repeats.fits(self.repeat, self.packed_shape, "u8", self.packed)
        )

    def work(self) -> kg.Work:
        floats = math.prod(self.float_shape) * kg.DTYPES[self.dtype].itemsize
        return kg.Work(floats + math.prod(self.packed_shape))

    def elements(self) -> int:
        return 4 * math.prod(self.float_shape)


ConversionT = TypeVar("ConversionT", bound=Conversion)


def quick(
    data: tuple[str, ...], floats: tuple[str, ...], packed: tuple[str, ...]
) -> list[kg.Matrix]:
    formats = _quantized.FORMATS
    return [
        kg.Matrix(
            "every format with every kind of data",
            {"format": formats, "data": data, "rows": (9, 16), "blocks": 16}
            | {"dtype": draw.FLOAT_DTYPES},
        ),
        kg.Matrix(
            "tails, in blocks",
            {"format": formats, "blocks": (1, 2, 7, 9, 33, 112, 129, 257), "rows": (1, 3)},
        ),
        kg.Matrix(
            "strides and alignment",
            {"floats": floats, "packed": packed, "format": formats, "dtype": draw.FLOAT_DTYPES}
            | {("batch", "heads", "rows"): [(1, 1, 6), (2, 3, 4), (3, 2, 1)], "blocks": (1, 4)},
        ),
        kg.Matrix(
            "a scale for the whole tensor",
            {"format": "nvfp4", "global_scale": (0.37, 96.0), "data": data, "blocks": 8},
        ),
        kg.Matrix(
            "each axis past a grid dimension",
            {("batch", "heads", "rows", "blocks"): [(1, 1, 65537, 1), (1, 1, 1, 65536)]},
        ),
        kg.Matrix("empty arrays", {("rows", "blocks"): [(0, 2), (3, 0)]}),
    ]


FULL = [
    kg.Matrix(
        "each outer axis past a grid dimension",
        {("batch", "heads"): [(65537, 1), (1, 65537)], "rows": 1, "blocks": 1},
    ),
    kg.Matrix(
        "real hidden sizes",
        {"format": _quantized.FORMATS, "blocks": (90, 128, 448), "dtype": draw.FLOAT_DTYPES}
        | {"rows": 33},
    ),
]
HUGE = [
    *(
        kg.Matrix(f"offsets past 32 bits in {side}", {side: ("far31", "far32"), "dtype": "f16"})
        for side in ("floats", "packed")
    ),
    kg.Matrix(
        "more than 2^31 and 2^32 values",
        {"rows": 1021, "blocks": 32, "repeat": (2055, 4109), "dtype": "f16", "format": "q8_0"},
    ),
]


def benchmarks(case: type[ConversionT]) -> list[kg.Benchmark[ConversionT]]:
    def of(name: str, block_format: str, rows: int, cols: int, dtype: str) -> Any:
        count = cols // FORMATS[block_format].size
        whole = case(format=block_format, rows=rows, blocks=count, dtype=dtype)
        return kg.Benchmark(name, whole, case(format=block_format, rows=rows // 128, blocks=count))

    return [
        of("Llama-3-8B down projection, q4_0", "q4_0", 4096, 14336, "f32"),
        of("KV cache of 32768 tokens, q8_0", "q8_0", 32768, 1024, "f32"),
        of("prefill activations, nvfp4", "nvfp4", 8192, 4096, "bf16"),
    ]
