"""What a run was asked to do."""

import json
import math
import shlex
from dataclasses import asdict, dataclass

from kernelgauge.errors import UsageError
from kernelgauge.models import Model
from kernelgauge.op import TIERS


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Empty `backends` or `ops` select them all. See `kernelgauge run --help` for the rest."""

    backends: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    keyword: str = ""
    model: Model | None = None
    tier: str = "quick"
    seed: int = 0
    timeout: float = 120.0
    known_defects: tuple[str, ...] = ()
    guard_pages: bool = False
    isolate: bool = True
    sanitize: bool = False
    max_memory_gib: float | None = None
    shard: tuple[int, ...] | None = None
    require_gpu: bool = False
    out: str | None = None

    def __post_init__(self) -> None:
        if self.tier not in TIERS:
            raise UsageError(f"--tier is one of {', '.join(TIERS)}, not {self.tier!r}")
        if not 0 < self.timeout <= 86400:
            raise UsageError(f"--timeout is above 0 and at most 86400 s, not {self.timeout:g}")
        if self.max_memory_gib is not None and not 0 < self.max_memory_gib < math.inf:
            raise UsageError(f"--max-memory must be above 0, not {self.max_memory_gib:g}")
        if self.sanitize and not self.isolate:
            raise UsageError("--sanitize needs worker processes: leave out --no-isolation")

    @property
    def uses_guard_pages(self) -> bool:
        return self.guard_pages or self.tier == "full"

    def rerun(self, backend: str, case_id: str, command: str = "run") -> str:
        """The shell command that runs one case on one backend again."""
        words = ["kernelgauge", command]
        for plugin in self.plugins:
            words += ["--plugin", plugin]
        words += ["--backend", backend, "-k", case_id]
        if self.seed:
            words += ["--seed", str(self.seed)]
        if self.timeout != Settings.timeout:
            words += ["--timeout", f"{self.timeout:g}"]
        flags = {"--guard-pages": self.uses_guard_pages, "--sanitize": self.sanitize}
        return shlex.join([*words, *(flag for flag, on in flags.items() if on)])

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        values = json.loads(text)
        values.update({key: tuple(each) for key, each in values.items() if isinstance(each, list)})
        if values.get("model") is not None:
            values["model"] = Model(**values["model"])
        return cls(**values)
