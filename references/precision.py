"""What a kernel declares about its arithmetic."""

from dataclasses import dataclass, fields

from kernelgauge.references.formats import FLOATS

_CHOICES = {
    "operands": ("stored", "tf32x3", "tf32", "f16", "bf16", "q8"),
    "accumulate": ("f32", "f16", "bf16", "fp8", "fp8-fast"),
    "intermediate": ("f32", "f16", "bf16"),
    "math": ("standard", "fast", "wgsl"),
    "rounding": ("nearest", "any"),
}


class BeyondPrecision(Exception):
    """A case's values do not fit what a kernel declared, so no bound follows for it."""


@dataclass(frozen=True, kw_only=True)
class Precision:
    """The defaults are what every kernel is held to. Each other value widens a bound by its cost.

    operands: what the factors of a matrix product are rounded to first. "tf32x3" splits an f32
        factor into two tf32 ones; "q8" quantizes activations to 8 bits in blocks of 32.
    accumulate: the running sum's format. "fp8" is the 14 bits that Hopper's and Ada's fp8 tensor
        cores keep, added into f32 every 128 terms; "fp8-fast" never adds into f32.
    intermediate: the format that results are rounded to between the steps of a formula.
    math: the accuracy of exp, log, tanh and the like: a C library's, CUDA's fast forms, or the
        least that WGSL promises.
    rounding: "any" lets the output be either neighbour of the exact value.
    flush_to_zero: f32 and bf16 subnormals may become zero, going in or coming out.
    finite_only: NaN and infinity are not handled, so cases that hold them are unsupported.
    deterministic: the same inputs give the same bits.
    """

    operands: str = "stored"
    accumulate: str = "f32"
    intermediate: str = "f32"
    math: str = "standard"
    rounding: str = "nearest"
    flush_to_zero: bool = False
    finite_only: bool = False
    deterministic: bool = True

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"Precision's {name} is {value!r}; use {', '.join(choices)}")

    @property
    def step(self) -> float:
        """The relative error charged for one arithmetic step of a formula.

        It is two f32 roundings, because an equivalent formula (a reciprocal and a product for a
        division, a scale folded in elsewhere) can have twice the steps. That also covers WGSL,
        which may round in either direction.
        """
        narrowing = 0.0 if self.intermediate == "f32" else FLOATS[self.intermediate].unit
        return 2 * FLOATS["f32"].unit + narrowing

    @property
    def underflow(self) -> float:
        """The absolute error of one step whose result is too small for its format."""
        flushed = FLOATS["f32"].smallest_normal if self.flush_to_zero else 0.0
        return max(flushed, FLOATS[self.intermediate].smallest_subnormal)

    def __str__(self) -> str:
        """The declaration as reports show it: empty for the defaults."""
        changed = [item.name for item in fields(self) if getattr(self, item.name) != item.default]
        return ", ".join(f"{name}={getattr(self, name)}" for name in changed)
