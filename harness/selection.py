"""Which ops, cases and backends a run's settings select."""

import importlib
import re
import zlib
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from kernelgauge import registry
from kernelgauge.backend import Backend
from kernelgauge.case import CASE_ID, Case
from kernelgauge.errors import UsageError
from kernelgauge.op import Benchmark, Op
from kernelgauge.settings import Settings

# What is left of a -k expression that only lists case ids, once they are taken out.
_ONLY_IDS = re.compile(r"(\s|\bor\b|[()]|\[[\w.+-]+\])*")


def _derivations() -> ModuleType:
    """The suites' table of the calls that a model makes."""
    return importlib.import_module(f"{registry.SUITES}._models")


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
        if settings.model is not None:
            executed = _derivations().ops(settings.model)
            if asked and executed.isdisjoint(asked):
                raise UsageError(f"no case ran: the model's ops are {', '.join(sorted(executed))}")
            offered &= executed | self._named.keys()
        self.ops = [
            op
            for op in asked or registry.op_names()
            if op in offered and (op in self._named or not self.is_exact)
        ]

    def cases(self, op: Op[Any]) -> list[Case]:
        listed = [] if self.is_exact else self._listed(op)
        cases = list(dict.fromkeys([*listed, *self.spellings(op)]))
        if self._settings.shard is None:
            return cases
        index, count = self._settings.shard
        return [c for c in cases if zlib.crc32(op.case_id(c).encode()) % count == index - 1]

    def _listed(self, op: Op[Any]) -> Sequence[Case]:
        model, tier = self._settings.model, self._settings.tier
        return op.cases(tier) if model is None else list(_derivations().cases(op, model, tier))

    def benchmarks(self, op: Op[Any]) -> Sequence[Benchmark[Any]]:
        model = self._settings.model
        return op.benchmarks if model is None else list(_derivations().benchmarks(op, model))

    def spellings(self, op: Op[Any]) -> Mapping[Case, str]:
        """The cases that -k names, each as it was typed."""
        return self._named.get(op.name, {})
