"""On a real WebGPU device, with its timestamps and the wall clock replaced."""

from types import SimpleNamespace

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu.memory import open_memory
from kernelgauge.bench.roofline import measure_ceilings
from kernelgauge.bench.timers import webgpu
from kernelgauge.bench.timers.timer import BANDWIDTH, Batch, NotReplayable
from tests.requirements import require


@pytest.fixture
def timer():
    try:
        return webgpu.WebGpuTimer(open_memory("gpu"))
    except kg.Unavailable as error:
        require(False, str(error))


def pretend_clocks(monkeypatch, tick_error=1.0):
    """Each dispatch takes a millisecond. Returns the lists that were timed."""
    now, timed = [0.0], []

    def time_dispatches(dispatches, before=()):
        timed.append(dispatches)
        now[0] += 1e-3 * len(dispatches) + 1e-4
        return 1e-3 * len(dispatches) * tick_error

    monkeypatch.setattr(wgsl, "time_dispatches", time_dispatches)
    monkeypatch.setattr(webgpu, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    return timed


def test_launches_are_replayed_with_a_fence_before_each(timer, monkeypatch):
    timed = pretend_clocks(monkeypatch)
    with timer.replayed(Batch([timer.flush] * 2, repeats=3)) as sample:
        assert sample(2) == pytest.approx([12e-3] * 2)
    fences, launches = timed[-1][::2], timed[-1][1::2]
    assert [fence.grid for fence in fences] == [(1, 1)] * 6
    assert launches[0] is launches[2] is not launches[1]


@pytest.mark.parametrize("tick_error", [0.0, 0.1, 0.5, 1.2, 41.7])
def test_timestamps_that_disagree_with_the_wall_clock_are_not_used(timer, monkeypatch, tick_error):
    pretend_clocks(monkeypatch, tick_error)
    with pytest.raises(NotReplayable, match="disagree"), timer.replayed(Batch([timer.flush])):
        pass


def test_a_kernel_that_bypasses_the_helpers_is_not_replayed(timer, monkeypatch):
    pretend_clocks(monkeypatch)
    with pytest.raises(NotReplayable, match="nothing"), timer.replayed(Batch([lambda: None])):
        pass


def test_the_probes_run_and_stand_for_every_unit(timer, monkeypatch):
    pretend_clocks(monkeypatch)
    rates = measure_ceilings(timer, {"f32", "f16"}).rates
    assert rates[BANDWIDTH] == pytest.approx(4 * timer.cache_bytes / 2e-3)
    assert rates["f16"] == rates["f32"]


def test_copies_stay_on_the_device(timer):
    source, target = wgsl.from_numpy(np.arange(8, dtype=np.float32)), wgsl.empty([8])
    timer.copy(source.buffer, target.buffer, 16, 16)
    assert wgsl.to_numpy(target).tolist() == [0, 0, 0, 0, 0, 1, 2, 3]
