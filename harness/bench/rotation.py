"""Times one call of a kernel over copies of its arrays, so that no launch finds them cached."""

import math
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from kernelgauge.bench.rounds import Pace, Round
from kernelgauge.bench.timers.timer import Batch, Launch, NotReplayable, Sampler, Timer
from kernelgauge.call import Call, Tensor
from kernelgauge.kernel import Kernel
from kernelgauge.memory import Region, View
from kernelgauge.references.formats import DTYPES

# Caches do not evict strictly the oldest line, so a rotation covers the cache this many times.
_CACHES_PER_ROTATION = 3
_MOST_ROTATED_BYTES = 2 << 30
# Each round moves each array within its buffer, by whole steps that keep it aligned.
_SHIFT_STEP, _MOST_SHIFT = 512, 1 << 20
# A round takes up to this many samples within about this long.
_MOST_SAMPLES, _ROUND_S = 5, 50e-3
# A shorter batch is run once more first, which wakes the device and loads the code.
_NEEDS_NO_LEAD_IN_S = 20e-3


class Rotation:
    """Keeps the operands on the device. Each round copies them to buffers of its own.

    touched: the bytes that one launch reads and writes.
    """

    def __init__(self, timer: Timer, kernel: Kernel, call: Call, touched: int) -> None:
        self._timer = timer
        self._kernel = kernel
        self._options = call.substituted(lambda name, _: _Named(name))
        self._outputs = call.results if kernel.takes_out else {}
        self._originals = {name: self._upload(tensor) for name, tensor in call.tensors()}
        self._views = {name: tensor.view() for name, tensor in call.tensors()}
        self.footprint = max(call.footprint(sparse=False), 1)
        self._touched = touched or self.footprint
        timer.warm_up(self._placed(np.random.default_rng(0)))
        timer.trim()

    def calibrate(self) -> Pace:
        """Find out roughly how long a launch takes, and whether it can be replayed."""
        batch = Batch([self._placed(np.random.default_rng(0))], flush=True)
        try:
            return Pace(_quickest(self._timer.replayed(batch)), replayable=True)
        except NotReplayable:
            return Pace(_quickest(self._timer.launched(batch)), replayable=False)

    def time_round(self, pace: Pace, seed: int) -> Round:
        timer, batch = self._timer, self._batch(pace.seconds, np.random.default_rng(seed))
        batch_s = pace.seconds * len(batch)
        wanted = max(1, min(_MOST_SAMPLES, int(_ROUND_S / batch_s)))
        lead_in = int(batch_s < _NEEDS_NO_LEAD_IN_S)
        with timer.replayed(batch) if pace.replayable else timer.launched(batch) as sample:
            totals = sample(lead_in + wanted)[lead_in:]
        method = timer.replay_method if pace.replayable else timer.launch_method
        return Round(tuple(total / len(batch) for total in totals), method)

    def _batch(self, seconds: float, rng: Generator) -> Batch:
        """A rotation that outgrows the cache, or else one flush and then a copy for each launch."""
        timer = self._timer
        launches = min(math.ceil(timer.batch_s / seconds), timer.most_launches)
        enough = math.ceil(_CACHES_PER_ROTATION * timer.cache_bytes / self._touched)
        affordable = max(1, _MOST_ROTATED_BYTES // self.footprint)
        if enough <= min(max(launches, _CACHES_PER_ROTATION), affordable):
            return Batch([self._placed(rng) for _ in range(enough)], math.ceil(launches / enough))
        return Batch([self._placed(rng) for _ in range(min(launches, affordable))], flush=True)

    def _upload(self, tensor: Tensor) -> Any:
        memory, single = self._timer.memory, replace(tensor, repeat=1).view()
        if tensor.layout == "contiguous" and tensor.values.nbytes == _buffer_size(single):
            image = np.ascontiguousarray(tensor.values).reshape(-1).view(np.uint8)
        else:
            image = np.zeros(_buffer_size(single), np.uint8)
            single.over(image)[...] = tensor.values
        buffer = memory.allocate(_buffer_size(tensor.view()))
        memory.write([Region(buffer, n * image.size, image) for n in range(tensor.repeat)])
        return buffer

    def _placed(self, rng: Generator) -> Launch:
        """The kernel, bound to new copies of its operands."""
        arrays = {
            name: self._array(view, rng, self._originals[name])
            for name, view in self._views.items()
        }
        outs = tuple(
            arrays[output.alias] if output.alias else self._array(output.view(), rng)
            for output in self._outputs.values()
        )
        arguments = {name: _filled(value, arrays) for name, value in self._options.items()}
        return _Retaining(self._kernel.bind(arguments, outs[0] if len(outs) == 1 else outs))

    def _array(self, view: View, rng: Generator, original: Any = None) -> Any:
        timer, size = self._timer, _buffer_size(view)
        steps = min(size, _MOST_SHIFT) // _SHIFT_STEP if timer.shifts_arrays else 0
        shift = _SHIFT_STEP * int(rng.integers(steps + 1))
        buffer = timer.memory.allocate(size + _SHIFT_STEP * steps)
        if original is not None:
            timer.copy(original, buffer, shift, size)
        offset = view.offset + shift // DTYPES[view.dtype].itemsize
        return timer.memory.view(buffer, replace(view, offset=offset))


class _Named(str):
    """Stands for an array among a call's arguments, so that its host values can be dropped."""


class _Retaining:
    """Holds a kernel's result until its next turn, so that results rotate as operands do."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._result: object = None

    def __call__(self) -> None:
        self._result = None
        self._result = self._launch()


def _filled(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, list):
        return [arrays[name] for name in value]
    return arrays[value] if isinstance(value, _Named) else value


def _buffer_size(view: View) -> int:
    return 16 * max(1, math.ceil((view.offset + view.span) * DTYPES[view.dtype].itemsize / 16))


def _quickest(timing: AbstractContextManager[Sampler]) -> float:
    with timing as sample:
        (first,) = sample(1)
        return first if first >= _NEEDS_NO_LEAD_IN_S else min(sample(3))
