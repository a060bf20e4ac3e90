"""ALiBi's slopes: their cases and their benchmarks."""

from dataclasses import dataclass

from numpy.random import Generator

import kernelgauge as kg
from kernelgauge.references.alibi_slopes import alibi_slopes


@dataclass(frozen=True, kw_only=True)
class Slopes(kg.Case):
    heads: int = 8
    max_bias: float = 8.0
    out: str = "contiguous"

    def valid(self) -> bool:
        return self.heads > 0 and 0 <= self.max_bias <= 64

    def work(self) -> kg.Work:
        return kg.Work(4 * self.heads, self.heads)


def inputs(case: Slopes, _: Generator) -> kg.Call:
    arguments = {"heads": case.heads, "max_bias": case.max_bias}
    return kg.Call(arguments, kg.Output((case.heads,), "f32", case.out))


BIASES = (8.0, 16.0, 5.3)

OP = kg.Op(
    reference=alibi_slopes,
    case=Slopes,
    inputs=inputs,
    quick=[
        kg.Matrix(
            "every head count",
            {
                "heads": (*range(1, 129), 257, 1025),
                "max_bias": BIASES,
                "out": ("contiguous", "step2", "offset1", "offset3"),
            },
            pairwise=False,
        )
    ],
    full=[kg.Matrix("every count with each bias", {"heads": range(1, 129), "max_bias": BIASES})],
    huge=[kg.Matrix("offsets past 32 bits", {"out": ("far31", "far32")})],
    benchmarks=[
        kg.Benchmark("MPT-7B", Slopes(heads=32), Slopes(heads=32)),
        kg.Benchmark("BLOOM-176B", Slopes(heads=112), Slopes(heads=112)),
    ],
)
