"""How long to wait for a backend's next case, given how its earlier ones went."""

from dataclasses import dataclass

from kernelgauge.settings import Settings

# At the default limit, a kernel that always hangs would take ten hours over 300 cases.
_HANGS_AT_FULL_LIMIT = 3
_SHORTEST_LIMIT = 3.0
_MARGIN = 10


@dataclass
class Patience:
    """After a few hangs, the default limit is cut to a multiple of the slowest case that ended.

    A limit that the user chose is never cut.
    """

    timeout: float
    hangs: int = 0
    slowest: float = 0.0

    @property
    def limit(self) -> float:
        if self.timeout != Settings.timeout or self.hangs < _HANGS_AT_FULL_LIMIT:
            return self.timeout
        return min(self.timeout, max(_SHORTEST_LIMIT, round(_MARGIN * self.slowest)))

    def ended(self, seconds: float) -> None:
        self.slowest = max(self.slowest, seconds)

    def hung(self) -> str:
        """Count a hang. Returns what its reason should add."""
        cut = f" (cut from {self.timeout:g} s after {_HANGS_AT_FULL_LIMIT} hangs; see --timeout)"
        remark = cut if self.limit < self.timeout else ""
        self.hangs += 1
        return remark
