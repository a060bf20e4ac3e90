import pytest

from kernelgauge.bench.roofline import Ceilings
from kernelgauge.bench.timers.nvml import throttles
from kernelgauge.bench.timers.timer import BANDWIDTH
from kernelgauge.case import Work

CEILINGS = Ceilings({BANDWIDTH: 100.0, "f32": 10.0, "f16": 1000.0})


@pytest.mark.parametrize(
    ("work", "fraction"),
    [
        (Work(bytes=100, flops=1), 0.25),
        (Work(bytes=100, flops=20), 0.5),
        (Work(bytes=100, flops=20, unit="f16"), 0.25),
        (Work(bytes=100, flops=10**9, unit="e4m3"), 0.25),  # that unit was not measured
        (Work(bytes=500), 1.0),
        (Work(bytes=0), None),
    ],
)
def test_the_fraction_is_of_the_tighter_limit(work, fraction):
    assert CEILINGS.fraction(work, seconds=4.0) == fraction


def test_merging_keeps_the_best_rate_of_each_unit():
    merged = CEILINGS.merged(Ceilings({BANDWIDTH: 90.0, "f32": 12.0, "e4m3": 2000.0}))
    assert merged.rates == {BANDWIDTH: 100.0, "f32": 12.0, "f16": 1000.0, "e4m3": 2000.0}


def test_idling_is_not_throttling():
    assert throttles(0x1) == ""
    assert throttles(0x1 | 0x4 | 0x20 | 0x40) == "power cap, heat"
