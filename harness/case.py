"""A case: one value for each of an op's axes, and the id that names it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, TypeVar

from kernelgauge.errors import UsageError
from kernelgauge.reports.results import AxisValue

# Only characters that pytest's -k takes in one word. The brackets end the id, so that no id is
# the start of another.
CASE_ID = re.compile(r"([a-z][a-z0-9_]*)\[([\w.:+-]*)\]")
_BETWEEN_AXES = re.compile(r"-(?=[^\W\d]\w*:)")
_SWITCH = {"on": True, "off": False}


@dataclass(frozen=True)
class Work:
    """The least that an op must move and compute, and the dtype whose arithmetic unit it uses."""

    bytes: int
    flops: int = 0
    unit: str = "f32"


@dataclass(frozen=True, kw_only=True)
class Case:
    """Subclass this as a frozen dataclass whose fields are the axes.

    Each axis is a bool, int, float or str, and its default is its plainest value. An id names
    only the axes that differ from their defaults, so adding an axis changes no existing id.
    """

    def valid(self) -> bool:
        """Whether the axes fit together. Matrices, the fuzzer and the shrinker all ask."""
        return True

    def work(self) -> Work:
        """For the roofline, and by default for `elements`."""
        return Work(bytes=0)

    def elements(self) -> int:
        """Roughly how many values the reference handles: operands, results and intermediates."""
        return self.work().bytes // 2


CaseT = TypeVar("CaseT", bound=Case)


def defaults(case_type: type[Case]) -> Mapping[str, Any]:
    return {axis.name: axis.default for axis in fields(case_type)}


def axes_of(case: Case) -> dict[str, AxisValue]:
    return {name: getattr(case, name) for name in defaults(type(case))}


def _spelled(value: AxisValue, default: AxisValue) -> str:
    if isinstance(default, bool):
        return "on" if value else "off"
    return repr(float(value)).removesuffix(".0") if isinstance(default, float) else str(value)


def case_id(op: str, case: Case) -> str:
    named = (
        f"{name}:{_spelled(value, default)}"
        for name, default in defaults(type(case)).items()
        if (value := getattr(case, name)) != default
    )
    return f"{op}[{'-'.join(named)}]"


def parse_axes(case_type: type[CaseT], text: str) -> CaseT:
    """The case that the inside of an id's brackets names."""
    known = defaults(case_type)
    values: dict[str, Any] = {}
    for part in _BETWEEN_AXES.split(text) if text else ():
        name, _, spelling = part.partition(":")
        if name not in known:
            near = get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]}?" if near else f"the axes are {', '.join(known)}"
            raise UsageError(f"no axis is named {name!r}; {hint}")
        if name in values:
            raise UsageError(f"the axis {name} is named twice")
        kind = type(known[name])
        try:
            values[name] = _SWITCH[spelling] if kind is bool else kind(spelling)
        except (KeyError, ValueError):
            wanted = "on or off" if kind is bool else f"of type {kind.__name__}"
            raise UsageError(f"the axis {name} is {wanted}, not {spelling!r}") from None
        if kind is float and not math.isfinite(values[name]):
            raise UsageError(f"the axis {name} is a finite number, not {spelling}")
    return case_type(**values)


def require_spellable(case_type: type[Case], axis: str, value: Any) -> None:
    """Raises `UsageError` unless an id with this value of an axis would select that value."""
    text = f"{axis}:{_spelled(value, defaults(case_type)[axis])}"
    if not CASE_ID.fullmatch(f"op[{text}]") or getattr(parse_axes(case_type, text), axis) != value:
        raise UsageError(
            f"the axis {axis} cannot be {value!r}: a value has the type of the axis's default, "
            "and a str holds only letters, digits and _.+-"
        )
