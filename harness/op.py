"""An op's one declaration, which serves checks, benchmarks, fuzzing and the docs."""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic

import numpy as np

from kernelgauge import registry
from kernelgauge.call import Call, Sample
from kernelgauge.case import (
    CASE_ID,
    CaseT,
    axes_of,
    case_id,
    defaults,
    parse_axes,
    require_spellable,
)
from kernelgauge.errors import UsageError
from kernelgauge.layout import FAR_LAYOUTS
from kernelgauge.matrix import Matrix
from kernelgauge.references.expected import Reference
from kernelgauge.references.formats import dtype_name

TIERS = ("quick", "full", "huge")
# The full tier covers each quick matrix this many times, each time with other companions.
_FULL_VARIATIONS = 2


@dataclass(frozen=True)
class Benchmark(Generic[CaseT]):
    """name: where the shape occurs. small: the same scaled down, for CPU devices.
    sweep: the axis along which benchmarks of one name differ, if several share it.
    """

    name: str
    case: CaseT
    small: CaseT
    sweep: str | None = None


@dataclass(frozen=True)
class Needs:
    """What a kernel must take to run a call."""

    dtypes: frozenset[str]
    options: frozenset[str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Op(Generic[CaseT]):
    """Creating one registers it.

    reference: the float64 function. Its name, signature and docstring are the op's: positional
        parameters are operands, and keyword-only ones are options.
    inputs: makes a case's arguments from a generator that is seeded by the case's id.
    quick, full, huge: the matrices of each tier. The full tier includes the quick one.
    main: the operands whose dtypes a kernel must list. By default, all of them.
    sample: picks rows to verify a benchmark on. Without it, the whole reference is computed.
    """

    reference: Callable[..., Reference]
    case: type[CaseT]
    inputs: Callable[[CaseT, np.random.Generator], Call]
    quick: Sequence[Matrix]
    full: Sequence[Matrix] = ()
    huge: Sequence[Matrix] = ()
    benchmarks: Sequence[Benchmark[CaseT]] = ()
    main: tuple[str, ...] = ()
    sample: Callable[["Op[Any]", Call, np.random.Generator], Sample] | None = None
    source: registry.Source = field(default_factory=registry.calling_source)

    def __post_init__(self) -> None:
        if not CASE_ID.fullmatch(f"{self.name}[]"):
            raise UsageError(f"an op is named as its reference, in lower case: not {self.name!r}")
        for axis, default in defaults(self.case).items():
            if not isinstance(default, bool | int | float | str):
                raise UsageError(f"{self.name}'s axis {axis} needs a bool, number or str default")
        if not self.source.is_bundled:  # the project's tests check ours, at no cost to a run
            self.check_matrices()
        registry.add_op(self)

    def check_matrices(self) -> None:
        """Raises `UsageError` for a matrix that does not fit the case's axes."""
        for matrix in (*self.quick, *self.full, *self.huge):
            matrix.require_fit(self.case)
        for axis, values in self.axis_values("huge").items():
            for value in values:
                require_spellable(self.case, axis, value)

    @property
    def name(self) -> str:
        return self.reference.__name__

    @cached_property
    def operands(self) -> tuple[str, ...]:
        parameters = inspect.signature(self.reference).parameters.values()
        return tuple(each.name for each in parameters if each.kind is not each.KEYWORD_ONLY)

    @cached_property
    def options(self) -> Mapping[str, Any]:
        """Each option's default, or `inspect.Parameter.empty` if every case has it."""
        parameters = inspect.signature(self.reference).parameters.values()
        return {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}

    @property
    def signature(self) -> str:
        options = [
            name if default is inspect.Parameter.empty else f"{name}={default!r}"
            for name, default in self.options.items()
        ]
        return f"{self.name}({', '.join([*self.operands, *(['*', *options] if options else [])])})"

    def cases(self, tier: str) -> list[CaseT]:
        if tier == "huge":
            covers = [(matrix, 0) for matrix in self.huge]
        elif tier == "full":
            covers = [(matrix, n) for n in range(_FULL_VARIATIONS) for matrix in self.quick]
            covers += [(matrix, 0) for matrix in self.full]
        else:
            covers = [(matrix, 0) for matrix in self.quick]
        return list(dict.fromkeys(c for m, n in covers for c in m.cases(self.case, n)))

    def axis_values(self, tier: str) -> dict[str, list[Any]]:
        """Every value that the tiers up to this one give each axis, the default first."""
        values = {axis: {default: None} for axis, default in defaults(self.case).items()}
        tiers = (self.quick, self.full, self.huge)[: TIERS.index(tier) + 1]
        for matrix in (matrix for matrices in tiers for matrix in matrices):
            for key, column in matrix.columns().items():
                for entry in column:
                    named = [(key, entry)] if isinstance(key, str) else zip(key, entry, strict=True)
                    for axis, value in named:
                        values[axis][value] = None
        return {axis: list(seen) for axis, seen in values.items()}

    def case_id(self, case: CaseT) -> str:
        return case_id(self.name, case)

    def parse(self, axes: str) -> CaseT:
        """The case whose id has `axes` between its brackets, whether a matrix has it or not."""
        case = parse_axes(self.case, axes)
        known = self.axis_values("huge")
        for axis, value in axes_of(case).items():
            if isinstance(value, str) and value not in known[axis] and value not in FAR_LAYOUTS:
                raise UsageError(f"{axis} is one of {', '.join(known[axis])}, not {value!r}")
            if isinstance(value, int) and value < 0 <= min(known[axis]):
                raise UsageError(f"{axis} cannot be negative")
        if not case.valid():
            raise UsageError(f"the axes of {self.case_id(case)} do not fit together")
        return case

    def generator(self, case: CaseT, seed: int) -> np.random.Generator:
        digest = hashlib.blake2b(f"{seed}/{self.case_id(case)}".encode(), digest_size=16).digest()
        return np.random.default_rng(int.from_bytes(digest))

    def call(self, case: CaseT, seed: int) -> Call:
        """The case's arguments, with every option that it leaves out at its default."""
        with np.errstate(all="ignore"):
            call = self.inputs(case, self.generator(case, seed))
        return Call({**self.options, **call.arguments}, call.outputs, call.updates)

    def needs(self, call: Call) -> Needs:
        main = call.tensors(*(self.main or self.operands))
        return Needs(
            frozenset(tensor.format or dtype_name(tensor.values.dtype) for _, tensor in main),
            frozenset(name for name, idle in self.options.items() if call.arguments[name] != idle),
        )
