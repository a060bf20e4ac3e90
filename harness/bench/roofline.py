"""A device's measured ceilings, and how near a benchmark comes to them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from kernelgauge.bench.timers.timer import BANDWIDTH, Batch, Timer
from kernelgauge.case import Work

_SAMPLES = 8


@dataclass(frozen=True)
class Ceilings:
    """Bytes a second under `BANDWIDTH`, and operations a second under each arithmetic unit."""

    rates: Mapping[str, float] = field(default_factory=dict)

    def merged(self, other: "Ceilings") -> "Ceilings":
        """A device's limit is the best that any library got from it."""
        both = (self.rates, other.rates)
        units = {*self.rates, *other.rates}
        return Ceilings({unit: max(rates.get(unit, 0.0) for rates in both) for unit in units})

    @property
    def bytes_s(self) -> float | None:
        return self.rates.get(BANDWIDTH)

    def fraction(self, work: Work, seconds: float) -> float | None:
        """The least time that the work could take, over the time that it took.

        A kernel that beats a probe has found the ceiling itself, so the fraction stops at 1.
        """
        amounts = {BANDWIDTH: work.bytes, work.unit: work.flops}
        floors = [
            amount / self.rates[unit] for unit, amount in amounts.items() if unit in self.rates
        ]
        return min(max(floors) / seconds, 1.0) if any(floors) else None


def measure_ceilings(timer: Timer, units: Collection[str]) -> Ceilings:
    """The best sample of each of the timer's probes."""
    ceilings = Ceilings()
    for probe in timer.probes(units):
        probe.launch()
        batch = Batch([probe.launch], repeats=2)
        with timer.replayed(batch) if timer.replays_probes else timer.launched(batch) as sample:
            seconds = min(sample(_SAMPLES)) / len(batch)
        ceilings = ceilings.merged(Ceilings(dict.fromkeys(probe.units, probe.amount / seconds)))
    return ceilings
