"""The statements that a finding's condition may make about a case's axes.

Each has a cost in bits: what it takes to single it out among the statements of its kind. A
statement that fits the failures only because so many were tried does not earn its cost back.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from kernelgauge.reports.results import AxisValue

Flags = NDArray[np.bool_]
_Statement = tuple[str, float, Flags]  # text, cost, and for which of an axis's values it holds

_TILES = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)
_LARGEST_TILE_WITH_EVERY_REMAINDER = 64
_MOST_VALUES_TRIED = 64
_MOST_VALUES_IN_SETS = 12
_LARGEST_SET = 3
_MOST_AXES_COMPARED = 10


@dataclass(frozen=True)
class Axis:
    """One axis over a list of cases, with all that may be said about it."""

    codes: NDArray[np.intp]  # for each case, which of the distinct values it has
    texts: tuple[str, ...]
    costs: NDArray[np.float64]
    holds: Flags  # statements by distinct values


def axes_of(cases: Sequence[Mapping[str, AxisValue]], failing: Flags) -> list[Axis]:
    """The axes that vary among `cases`, and the order of each pair of whole-number axes."""
    axes: list[Axis] = []
    sizes: dict[str, NDArray[np.float64]] = {}
    for name in dict.fromkeys(name for names in dict.fromkeys(map(tuple, cases)) for name in names):
        seen: dict[AxisValue | None, int] = {}
        codes = np.array([seen.setdefault(case.get(name), len(seen)) for case in cases])
        if len(seen) == 1:
            continue
        values = list(seen)
        numbers = np.array([_number(value) for value in values])
        suspects = [code for code in np.unique(codes[failing]) if values[code] is not None]
        statements = [*_memberships(name, values, suspects), *_limits(name, values, suspects)]
        if not any(isinstance(value, float) for value in values) and np.isfinite(numbers).sum() > 2:
            statements += _remainders(name, numbers)
            sizes[name] = numbers[codes]
        axes.append(_axis(codes, statements))
    pairs = list(combinations(list(sizes)[:_MOST_AXES_COMPARED], 2))
    axes += [_order(a, b, sizes[a] - sizes[b], math.log2(len(pairs))) for a, b in pairs]
    return [axis for axis in axes if axis.texts]


def _axis(codes: NDArray[np.intp], statements: Sequence[_Statement]) -> Axis:
    """Of statements that the data cannot tell apart, keeps the first."""
    distinct: dict[bytes, _Statement] = {}
    for text, cost, holds in statements:
        if holds.any() and not holds.all():
            distinct.setdefault(holds.tobytes(), (text, cost, holds))
    kept = distinct.values()
    return Axis(
        codes,
        tuple(text for text, _, _ in kept),
        np.array([cost for _, cost, _ in kept]),
        np.array([holds for _, _, holds in kept]),
    )


def _number(value: AxisValue | None) -> float:
    """NaN, for which every comparison is false, unless float64 holds the value exactly."""
    if value is None or isinstance(value, bool | str) or abs(value) > 2**53:
        return math.nan
    return float(value)


def _show(value: AxisValue | None) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _spread(codes: Sequence[int]) -> list[int]:
    """At most `_MOST_VALUES_TRIED` of `codes`, evenly spaced, with the first and the last."""
    count = min(len(codes), _MOST_VALUES_TRIED)
    return [codes[round(place)] for place in np.linspace(0, len(codes) - 1, count)]


def _memberships(
    name: str, values: Sequence[AxisValue | None], suspects: Sequence[int]
) -> Iterator[_Statement]:
    cost = math.log2(len(values))
    codes = np.arange(len(values))
    for code in _spread(suspects):
        yield f"{name} = {_show(values[code])}", cost, codes == code
    if len(values) > _MOST_VALUES_IN_SETS or None in values:
        return
    # Sizes in no order and with no remainder in common are seldom one bug, but layouts often are.
    words = [code for code, value in enumerate(values) if isinstance(value, str)]
    for code in words:
        yield f"{name} != {values[code]}", cost + 1, codes != code
    for size in range(2, _LARGEST_SET + 1):
        for members in combinations(words, size):
            listed = ", ".join(sorted(_show(values[code]) for code in members))
            inside = (codes[:, None] == members).any(axis=1)
            yield f"{name} in ({listed})", size * cost, inside
            if len(values) > 2 * size:
                yield f"{name} not in ({listed})", size * cost + 1, ~inside


def _limits(
    name: str, values: Sequence[AxisValue | None], suspects: Sequence[int]
) -> Iterator[_Statement]:
    """Limits lie at values that failed, the tightest first, so none reaches past the evidence."""
    numbers = np.array([_number(value) for value in values])
    cost = math.log2(len(values)) + 1
    ordered = [code for code in suspects if np.isfinite(numbers[code])]
    ordered = _spread(sorted(ordered, key=lambda code: numbers[code]))
    for code in reversed(ordered):
        yield f"{name} >= {values[code]}", cost, numbers >= numbers[code]
    for code in ordered:
        yield f"{name} <= {values[code]}", cost, numbers <= numbers[code]


def _remainders(name: str, numbers: NDArray[np.float64]) -> Iterator[_Statement]:
    """The narrowest claim comes first: the largest tile for `==`, the smallest for `!=`."""
    cost = math.log2(len(numbers)) + 2
    tiles = [tile for tile in _TILES if tile <= np.nanmax(numbers)]
    for tile in tiles:
        yield f"{name} % {tile} != 0", cost, numbers % tile > 0
    for tile in reversed(tiles):
        remainders = numbers % tile
        usual = (0, 1, tile - 1)
        for remainder in range(tile) if tile <= _LARGEST_TILE_WITH_EVERY_REMAINDER else usual:
            surprise = 0 if remainder in usual else math.log2(tile)
            yield f"{name} % {tile} == {remainder}", cost + surprise, remainders == remainder


def _order(first: str, second: str, difference: NDArray[np.float64], cost: float) -> Axis:
    codes = np.where(np.isnan(difference), 3, np.sign(difference) + 1).astype(np.intp)
    signs = {"<": [0], "==": [1], ">": [2], "!=": [0, 2]}
    statements = [
        (f"{first} {sign} {second}", cost + 4, np.isin(np.arange(4), where))
        for sign, where in signs.items()
    ]
    return _axis(codes, statements)
