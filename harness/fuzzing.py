"""Drawing valid cases that no matrix holds."""

import math
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from kernelgauge.case import Case
from kernelgauge.op import Op

# Many small cases find more in a minute than a few large ones.
LARGEST_CASE = 1 << 19
_TRIES = 200


class Fuzzer:
    """Starts from a case of the quick tier, which is valid and has a purpose, and changes it."""

    def __init__(self, op: Op[Any]) -> None:
        self.starts = op.cases("quick")
        self._values = {axis: seen for axis, seen in op.axis_values("quick").items() if seen[1:]}

    def draw(self, chance: random.Random) -> Case:
        for _ in range(_TRIES):
            case: Case = chance.choice(self.starts)
            for axis in chance.sample(list(self._values), chance.randint(0, len(self._values))):
                changed = replace(case, **{axis: _value(chance, self._values[axis])})
                if changed.valid() and changed.elements() <= LARGEST_CASE:
                    case = changed
            if case.elements() <= LARGEST_CASE:
                break
        return case


def _value(chance: random.Random, seen: Sequence[Any]) -> Any:
    value = chance.choice(seen)
    if type(value) is not int or value <= 0:
        return value
    near = max(value + chance.randint(-3, 3), 1)
    anywhere = round(math.exp(chance.uniform(0, math.log(2 * value))))
    return chance.choice([value, near, anywhere, -(-anywhere // 8) * 8])


def fuzzed_cases(ops: Sequence[Op[Any]], seed: int) -> Iterator[tuple[Op[Any], Case]]:
    """The ops in turn, while any has new cases. An op's cases depend on the seed alone."""
    turns = deque((op, _distinct_cases(op, seed)) for op in ops)
    while turns:
        op, cases = turns.popleft()
        if (case := next(cases, None)) is not None:
            yield op, case
            turns.append((op, cases))


def _distinct_cases(op: Op[Any], seed: int) -> Iterator[Case]:
    fuzzer, chance = Fuzzer(op), random.Random(f"{seed}/{op.name}")
    seen: set[Case] = set()
    repeats = 0
    while fuzzer.starts and repeats < _TRIES:
        case = fuzzer.draw(chance)
        repeats = repeats + 1 if case in seen else 0
        if not repeats:
            seen.add(case)
            yield case
