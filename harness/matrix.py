"""Choosing few cases that still hold every pair of axis values, and some triples."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product
from typing import Any

from kernelgauge.case import CaseT, defaults
from kernelgauge.errors import UsageError

# An axis, or several that vary together, such as ("dk", "dv") with the values [(192, 128), ...].
Axes = str | tuple[str, ...]
# One wanted combination: (column, index of its value) for each column in it.
_Combination = tuple[tuple[int, int], ...]

# A combination that no valid case holds after this many tries is taken to be impossible.
_TRIES = 24


@dataclass(frozen=True)
class Matrix:
    """A table of axes and their values. Axes that it leaves out keep their defaults.

    why: the kind of fault that it is there for.
    axes: a list of values for each axis, or one value to fix it.
    triples: groups of axes that are covered in full.
    pairwise: False uses each value at least once instead, for cases that are costly.
    """

    why: str
    axes: Mapping[Any, Any]
    triples: Sequence[Sequence[Axes]] = ()
    pairwise: bool = True

    def columns(self) -> dict[Axes, list[Any]]:
        return {
            key: list(values) if isinstance(values, list | tuple | range) else [values]
            for key, values in self.axes.items()
        }

    def require_fit(self, case_type: type[CaseT]) -> None:
        columns = self.columns()
        named = {name for key in columns for name in _names(key)}
        if unknown := named - defaults(case_type).keys():
            raise UsageError(f"the matrix {self.why!r} names no axis of its op: {sorted(unknown)}")
        if empty := [key for key, values in columns.items() if not values]:
            raise UsageError(f"the matrix {self.why!r} has no values for {empty[0]}")
        if strange := [key for triple in self.triples for key in triple if key not in columns]:
            raise UsageError(f"the matrix {self.why!r} has no {strange[0]!r}, which a triple names")

    def cases(self, case_type: type[CaseT], variation: int = 0) -> Iterator[CaseT]:
        """A greedy cover, always the same one for one `variation`."""
        self.require_fit(case_type)
        columns = self.columns()
        sizes = [len(values) for values in columns.values()]
        groups = self._groups(list(columns), sizes)
        # A str seed and random() are the parts of this module that no Python version changes.
        chance = random.Random(f"{self.why}/{variation}")
        wanted = [
            tuple(zip(group, picks, strict=True))
            for group in groups
            for picks in product(*(range(sizes[column]) for column in group))
        ]
        wanted.sort(key=lambda combination: (-len(combination), chance.random()))
        missing = set(wanted)
        chosen: list[dict[int, int]] = []

        def drawn(combination: _Combination) -> Iterator[dict[int, int]]:
            for attempt in range(_TRIES):
                # Greed can lead to an invalid case every time, so later tries draw blindly.
                yield _completed(combination, sizes, groups if attempt < 2 else [], missing, chance)

        def grafted(combination: _Combination) -> Iterator[dict[int, int]]:
            """Few rows fit this one. A valid row with part of it has what that part requires."""
            for column, value in combination:
                donors = (row for row in chosen if row[column] == value)
                yield from (row | dict(combination) for row in islice(donors, _TRIES // 2))

        for candidates, combination in product((drawn, grafted), wanted):
            for row in candidates(combination) if combination in missing else ():
                case = case_type(**_assignment(columns, row))
                if case.valid():
                    missing -= {tuple((column, row[column]) for column in g) for g in groups}
                    chosen.append(row)
                    yield case
                    break

    def _groups(self, keys: list[Axes], sizes: list[int]) -> list[tuple[int, ...]]:
        varying = [column for column, size in enumerate(sizes) if size > 1]
        strength = min(2 if self.pairwise else 1, len(varying))
        named = [tuple(sorted(keys.index(key) for key in triple)) for triple in self.triples]
        return [*named, *combinations(varying, strength)]


def _names(key: Axes) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else key


def _assignment(columns: Mapping[Axes, list[Any]], row: Mapping[int, int]) -> dict[str, Any]:
    assignment: dict[str, Any] = {}
    for column, (key, values) in enumerate(columns.items()):
        value = values[row[column]]
        assignment.update({key: value} if isinstance(key, str) else zip(key, value, strict=True))
    return assignment


def _completed(
    start: _Combination,
    sizes: list[int],
    groups: list[tuple[int, ...]],
    missing: set[_Combination],
    chance: random.Random,
) -> dict[int, int]:
    """A value for every column, each chosen to hold the most combinations that are missing."""
    row = dict(start)
    for column in sorted(set(range(len(sizes))) - row.keys(), key=lambda c: (-sizes[c], c)):
        ready = [g for g in groups if column in g and all(c == column or c in row for c in g)]
        gains = []
        for value in range(sizes[column]):
            row[column] = value
            held = sum(tuple([(c, row[c]) for c in group]) in missing for group in ready)
            gains.append(held + chance.random())
        row[column] = gains.index(max(gains))
    return row
