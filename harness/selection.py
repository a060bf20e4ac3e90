"""Which ops, cases and backends a run's settings select."""

import re
import zlib
from collections.abc import Mapping
from typing import Any

from kernelgauge import registry
from kernelgauge.backend import Backend
from kernelgauge.case import CASE_ID, Case
from kernelgauge.op import Op
from kernelgauge.settings import Settings

# What is left of a -k expression that only lists case ids, once they are taken out.
_ONLY_IDS = re.compile(r"(\s|\bor\b|[()]|\[[\w.+-]+\])*")


class Selection:
    """Making one loads the plug-ins, and raises `UsageError` for any name that is not known."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        for plugin in settings.plugins:
            registry.load_plugin(plugin)
        names = dict.fromkeys(settings.backends or registry.backends())
        self.backends: list[Backend] = [registry.backend(name) for name in names]
        # A case id in -k names that case even if no matrix has it, as after fuzzing or shrinking.
        self._named: dict[str, dict[Case, str]] = {}
        for match in CASE_ID.finditer(settings.keyword):
            self._named.setdefault(match[1], {})[registry.op(match[1]).parse(match[2])] = match[0]
        rest = CASE_ID.sub("", settings.keyword)
        self.is_exact = bool(self._named) and _ONLY_IDS.fullmatch(rest) is not None
        asked = [registry.op(name).name for name in dict.fromkeys(settings.ops)]
        offered = {op for backend in self.backends for op in backend.ops}
        self.ops = [
            op
            for op in asked or registry.op_names()
            if op in offered and (op in self._named or not self.is_exact)
        ]

    def cases(self, op: Op[Any]) -> list[Case]:
        listed = [] if self.is_exact else op.cases(self._settings.tier)
        cases = list(dict.fromkeys([*listed, *self.spellings(op)]))
        if self._settings.shard is None:
            return cases
        index, count = self._settings.shard
        return [c for c in cases if zlib.crc32(op.case_id(c).encode()) % count == index - 1]

    def spellings(self, op: Op[Any]) -> Mapping[Case, str]:
        """The cases that -k names, each as it was typed."""
        return self._named.get(op.name, {})
