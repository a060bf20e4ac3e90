"""Typed values from one object of a config. An error names the key as the file spells it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kernelgauge.errors import UsageError

LARGEST_SIZE = 1 << 20
_LARGEST_NUMBER = 1e30  # so that it fits an f32
_LONGEST_SHOWN = 60


@dataclass(frozen=True)
class Keys:
    """Each method takes the names that model families have for one value, and reads the first
    that is there. A null counts as absent.
    """

    values: Mapping[str, Any]
    path: str = ""

    def find(self, *names: str) -> str | None:
        return next((name for name in names if self.values.get(name) is not None), None)

    def spelled(self, *names: str) -> str:
        return self.path + (self.find(*names) or names[0])

    def size(self, *names: str, default: int | None = None, most: int = LARGEST_SIZE) -> int:
        """It is required unless it has a default. If that is 0, so may the value be."""
        if (name := self.find(*names)) is None:
            if default is None:
                others = f" (or {', '.join(names[1:])})" if names[1:] else ""
                raise UsageError(f"it lacks {self.spelled(*names)}{others}")
            return default
        value, least = self.values[name], 0 if default == 0 else 1
        if type(value) not in (int, float) or not least <= value <= most or value % 1:
            raise self.refusal(name, f"a whole number from {least} to {most}")
        return int(value)

    def number(self, *names: str, default: float, above: float = 0.0) -> float:
        if (name := self.find(*names)) is None or self.values[name] == default:
            return default
        value = self.values[name]
        if type(value) not in (int, float) or not above < value <= _LARGEST_NUMBER:
            raise self.refusal(name, f"a number above {above:g} and at most {_LARGEST_NUMBER:g}")
        return float(value)

    def flag(self, *names: str, default: bool = False) -> bool:
        return bool(self._typed(names, bool, default, "true or false"))

    def word(self, *names: str) -> str:
        return str(self._typed(names, str, "", "a string")).strip().lower()[:_LONGEST_SHOWN]

    def nested(self, *names: str) -> "Keys":
        """An object inside this one, which is empty if it is absent."""
        return Keys(self._typed(names, dict, {}, "an object"), f"{self.spelled(*names)}.")

    def refusal(self, name: str, wanted: str) -> UsageError:
        shown = json.dumps(self.values[name])[:_LONGEST_SHOWN]
        return UsageError(f"{self.path}{name} must be {wanted}, not {shown}")

    def _typed(self, names: tuple[str, ...], kind: type, default: Any, wanted: str) -> Any:
        if (name := self.find(*names)) is None:
            return default
        if not isinstance(self.values[name], kind):
            raise self.refusal(name, wanted)
        return self.values[name]
