"""The order of the CUDA timer's calls, against a stand-in driver. tests/gpu/timing has the rest."""

from contextlib import contextmanager
from enum import IntEnum
from types import SimpleNamespace

import pytest

import kernelgauge as kg
from kernelgauge.bench.timers.timer import Batch, NotReplayable
from kernelgauge.cuda import compiler
from tests.requirements import require

Result = IntEnum("Result", {"SUCCESS": 0, "CAPTURE_INVALIDATED": 901})
SIDE_STREAM = 7


class Driver:
    """Work takes a millisecond on the device's clock, or joins the graph that is being captured."""

    def __init__(self, real):
        self.real, self.now_ms, self.stream = real, 0.0, 0
        self.capture, self.spoiled, self.graphs, self.queued = None, False, 0, []

    def work(self, name="kernel", stream=None):
        if self.capture is not None and stream is None:
            self.capture.append(name)
        else:
            self.queued.append(name)
            self.now_ms += 1

    def wait(self):
        self.spoiled |= self.capture is not None
        if self.capture is not None:
            raise RuntimeError("operation not permitted when stream is capturing")

    @contextmanager
    def on_side_stream(self):
        self.stream = SIDE_STREAM
        try:
            yield
        finally:
            self.stream = 0

    def __getattr__(self, name):
        if not name.startswith("cu"):
            return getattr(self.real, name)
        return lambda *arguments: self.answer(name, *arguments)

    def answer(self, name, first=None, *rest):
        result = None
        match name:
            case "cuDeviceGetAttribute":
                result = 1000
            case "cuDeviceGetPCIBusId":
                result = b"0:0\0"
            case "cuStreamBeginCapture":
                assert int(first) == SIDE_STREAM
                self.capture = []
            case "cuStreamEndCapture":
                result, self.capture = self.capture, None
                if self.spoiled:
                    return Result.CAPTURE_INVALIDATED, None
                self.graphs += 1
            case "cuGraphGetNodes":
                result = len(first)
            case "cuGraphInstantiate":
                result, self.graphs = first, self.graphs + 1
            case "cuGraphDestroy" | "cuGraphExecDestroy":
                self.graphs -= 1
            case "cuGraphLaunch":
                for node in first:
                    self.work(node)
            case "cuEventCreate":
                result = SimpleNamespace()
            case "cuEventRecord":
                first.at = self.now_ms
            case "cuEventElapsedTime":
                result = rest[0].at - first.at
        return Result.SUCCESS, result


@pytest.fixture
def nvrtc():
    try:
        compiler.version()
    except kg.Unavailable as error:
        require(False, str(error))


@pytest.fixture
def gpu(nvrtc, monkeypatch):
    from kernelgauge.bench.timers import cuda

    driver = Driver(cuda.api)
    probes = SimpleNamespace(
        filled=lambda size: None,
        stream=lambda buffer: driver.work("flush"),
        hold_up=lambda seconds: driver.work("hold"),
    )
    memory = SimpleNamespace(
        index=0,
        synchronize=driver.wait,
        on_side_stream=driver.on_side_stream,
        current_stream=lambda: driver.stream,
    )
    monkeypatch.setattr(cuda, "api", driver)
    monkeypatch.setattr(cuda, "CudaProbes", lambda memory: probes)
    return driver, cuda.CudaTimer(memory)


def test_a_replay_times_the_launches_and_not_the_flush(gpu):
    driver, timer = gpu
    with timer.replayed(Batch([driver.work] * 2, flush=True)) as sample:
        driver.queued.clear()
        assert sample(2) == [2e-3, 2e-3]
    assert driver.queued == ["flush", "kernel", "kernel"] * 2
    assert (driver.graphs, driver.stream) == (0, 0)


@pytest.mark.parametrize("habit", ["waits", "ignores the stream"])
def test_what_cannot_be_captured_is_timed_behind_a_hold_up(gpu, habit):
    driver, timer = gpu

    def kernel():
        driver.work(stream=None if habit == "waits" else 0)
        if habit == "waits":
            driver.wait()

    with pytest.raises(NotReplayable), timer.replayed(Batch([kernel])):
        pass
    assert (driver.capture, driver.graphs, driver.stream) == (None, 0, 0)
    with timer.launched(Batch([kernel], flush=True)) as sample:
        driver.queued.clear()
        assert sample(1) == [1e-3]
    assert driver.queued == ["flush", "hold", "kernel"]


def test_the_timers_own_kernels_compile(nvrtc):
    from kernelgauge.bench.timers.cuda_probes import KERNELS, SOURCE

    for name in KERNELS:
        assert name in compiler.compile_kernel(SOURCE, name, 90).symbol
