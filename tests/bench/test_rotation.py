"""What a kernel is handed while it is timed."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge.backends.numpy.memory import HostMemory
from kernelgauge.bench.rotation import Rotation
from kernelgauge.bench.rounds import Pace
from kernelgauge.bench.timers.host import HostTimer
from kernelgauge.bench.timers.timer import NotReplayable
from kernelgauge.kernel import Kernel

OP = SimpleNamespace(operands=("x",))
VALUES = np.arange(24 * 64, dtype=np.float32).reshape(24, 64)


class Watching(HostTimer):
    """Each batch runs once, and is said to take 2 µs a launch."""

    replay_method, launch_method = "replay", "launch"
    batch_s, most_launches, cache_bytes = 20e-6, 16, 1000

    def __init__(self, replays=True):
        self.memory, self.replays = HostMemory(), replays

    @contextmanager
    def launched(self, batch):
        self.batch = batch
        batch.run()
        yield lambda count: [2e-6 * len(batch)] * count

    def replayed(self, batch):
        if not self.replays:
            raise NotReplayable
        return self.launched(batch)


def calls_of(call, *, touched=1000, seconds=2e-6, seed=0, change=lambda x: None):
    seen, timer = [], Watching()

    def function(x, *, out):
        seen.append(SimpleNamespace(x=x, out=out, before=np.array(x)))
        change(x)

    kernel = Kernel(OP, function, frozenset(), frozenset(), True, kg.Precision())
    rotation = Rotation(timer, kernel, call, touched)
    seen.clear()
    timed = rotation.time_round(Pace(seconds, replayable=True), seed)
    assert timed.samples_s == pytest.approx([2e-6] * 5)
    return seen, timer.batch


@pytest.mark.parametrize(
    ("touched", "seconds", "copies", "launches", "flush"),
    [
        (1000, 2e-6, 3, 12, False),  # three caches' worth, in whole rotations
        (1000, 1e-3, 3, 3, False),
        (3000, 1e-3, 1, 1, False),  # it empties the cache by itself
        (10, 4.1e-6, 5, 5, True),  # too small to rotate, so each launch has its own
        (10, 1e-9, 16, 16, True),
    ],
)
def test_no_launch_finds_its_arrays_in_the_cache(touched, seconds, copies, launches, flush):
    x = kg.Tensor(VALUES)
    seen, batch = calls_of(kg.Call({"x": x}, x.like()), touched=touched, seconds=seconds)
    addresses = {array.ctypes.data for call in seen for array in (call.x, call.out)}
    assert (len(addresses), len(seen), batch.flush) == (2 * copies, launches, flush)


@pytest.mark.parametrize("layout", kg.LAYOUTS)
def test_copies_keep_values_strides_and_alignment(layout):
    x = kg.Tensor(VALUES, layout)
    view = x.view()
    for call in calls_of(kg.Call({"x": x}, x.like("transposed")))[0]:
        np.testing.assert_array_equal(call.x, x.values)
        assert call.x.strides == tuple(4 * stride for stride in view.strides)
        assert call.x.ctypes.data % 256 == 4 * view.offset % 256
        assert call.out.strides == (4, 4 * 24)


def test_lists_and_repeated_arrays_arrive_whole():
    call = kg.Call({"x": [kg.Tensor(VALUES, repeat=2)] * 3}, kg.Output((), "f32"))
    np.testing.assert_array_equal(calls_of(call)[0][0].x, [np.tile(VALUES, (2, 1))] * 3)


def test_a_call_in_place_starts_each_round_from_the_original_values():
    x = kg.Tensor(VALUES)
    seen, _ = calls_of(kg.Call({"x": x}, x.like(alias="x")), change=lambda x: x.fill(0))
    assert seen[0].out is seen[0].x
    np.testing.assert_array_equal(seen[0].before, VALUES)


def test_a_kernel_that_cannot_be_replayed_is_launched():
    kernel = Kernel(OP, lambda x: x, frozenset(), frozenset(), False, kg.Precision())
    rotation = Rotation(Watching(replays=False), kernel, kg.Call({"x": kg.Tensor(VALUES)}), 0)
    assert rotation.calibrate() == Pace(2e-6, replayable=False)
    assert rotation.time_round(Pace(2e-6, replayable=False), 0).method == "launch"
