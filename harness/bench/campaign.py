"""Takes benchmarks from verification to records, in waves.

A wave has two phases. First all lanes verify and stage benchmarks at once, until the device holds
enough. Then those are timed one at a time, while every other worker is idle.
"""

import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil

from kernelgauge import registry
from kernelgauge.bench import staging
from kernelgauge.bench.contender import Withdrawn
from kernelgauge.bench.jobs import Job
from kernelgauge.bench.lanes import BaseSurvey, Entry, Lane, on_each
from kernelgauge.bench.revision import Revision
from kernelgauge.bench.roofline import Ceilings
from kernelgauge.bench.rounds import Gate, Pairs, Round, time_alone, time_in_turns
from kernelgauge.engine.spread import cores
from kernelgauge.errors import Unsupported
from kernelgauge.faults import KernelFault
from kernelgauge.reports.results import Bench, Device
from kernelgauge.reports.statistics import CPU_NOISE, GPU_NOISE
from kernelgauge.settings import Settings

ResultT = TypeVar("ResultT")

_GIB = 1 << 30
# A wave may fill this share of the free memory. The rest is for contexts, rotations and workspaces.
_WAVE_SHARE = 0.3
# Nothing is recorded until a wave is timed, so a run that is killed loses about this much.
_LONGEST_FILL_S = 30.0
# What a lane's workers may need at once, on the host and on the device, for model-sized cases.
_LANE_BYTES = 6 * _GIB
_MOST_LANES = 12
# A lane takes seconds to start, which pays only if it has this many cases.
_CASES_PER_LANE = 6
# The matrix units' ceilings come from PyTorch, so its workers measure first.
_PROBE_ORDER = ("torch", "cupy", "numpy", "wgpu")


@dataclass(frozen=True)
class Measured:
    job: Job
    head: Bench
    base: Bench | None


class Campaign:
    """Close it to end its workers.

    budget_s: how long one benchmark may be sampled.
    """

    def __init__(
        self,
        settings: Settings,
        backends: Sequence[str],
        revision: Revision | None,
        budget_s: float,
    ) -> None:
        self.settings = settings
        self.revision = revision
        self._budget_s = budget_s
        self._pairing = uuid.uuid4().hex
        self._lanes = [Lane(settings, revision, backends)]
        self._ceilings: dict[str, Ceilings] = defaultdict(Ceilings)  # by device
        self._waiting: deque[list[Job]] = deque()
        self.devices: Mapping[str, Device] = {}
        self.absent: Mapping[str, str] = {}
        self.base = BaseSurvey({}, {}, {}, {})
        self.warnings: list[str] = []
        self._backends = backends

    def survey(self) -> None:
        """Start the backends on both sides."""
        self.devices, self.absent = self._lanes[0].head.pool.survey(self._backends)
        self.base = self._lanes[0].survey_base(self.devices)

    def close(self) -> None:
        self._waiting.clear()
        for lane in self._lanes:
            lane.close()

    def run(self, jobs: Sequence[Job], verified: Callable[[], None]) -> Iterator[Measured]:
        """`verified` is called, from any thread, as each job is."""
        # A case's backends go to one lane together, where they share its inputs and reference.
        cases = defaultdict(list)
        for job in jobs:
            cases[job.case_id].append(job)
        self._waiting.extend(cases.values())
        backends = list(dict.fromkeys(job.backend for job in jobs))
        room = min(self._ask_first_lane(staging.free_bytes, name) or _GIB for name in backends)
        self._measure_ceilings(jobs, backends)
        for _ in range(1, _lane_count(len(cases), room)):
            self._lanes.append(Lane(self.settings, self.revision, backends))
        while self._waiting:
            self._fill_wave(int(_WAVE_SHARE * room), verified)
            yield from self._time_wave(comparisons=len(jobs))

    def _measure_ceilings(self, jobs: Sequence[Job], backends: Sequence[str]) -> None:
        units = {work.unit for job in jobs if (work := job.case.work()).flops}
        libraries = {(b.arrays, b.device): b.name for b in map(registry.backend, backends)}
        for library in sorted(libraries, key=lambda key: _PROBE_ORDER.index(key[0])):
            device = self.devices[libraries[library]].device
            unknown = units - self._ceilings[device].rates.keys()
            measured = self._ask_first_lane(staging.ceilings, libraries[library], unknown)
            self._ceilings[device] = self._ceilings[device].merged(measured or Ceilings())
            # Probing leaves its mark on a process, and this one would then differ from the base's.
            self._lanes[0].head.pool.runner(libraries[library]).restart()

    def _ask_first_lane(
        self, function: Callable[..., ResultT], backend: str, *arguments: object
    ) -> ResultT | None:
        runner = self._lanes[0].head.pool.runner(backend)
        try:
            return runner.submit(function, backend, *arguments)()
        except (KernelFault, Unsupported) as error:
            runner.restart()
            self.warnings.append(
                f"{backend} could not measure {function.__name__}: {error.args[-1]}"
            )
            return None

    def _fill_wave(self, room: int, verified: Callable[[], None]) -> None:
        held: list[int] = []
        deadline = time.monotonic() + _LONGEST_FILL_S

        def fill(lane: Lane) -> None:
            while sum(held) <= room and time.monotonic() < deadline:
                try:
                    jobs = self._waiting.popleft()
                except IndexError:
                    return
                for job in jobs:
                    held.append(lane.enter(job, with_base=self.base.has(job)))
                    verified()

        on_each(self._lanes, fill)

    def _time_wave(self, comparisons: int) -> Iterator[Measured]:
        """Suspects get a second pass in new processes, where luck with placement starts afresh."""
        suspects: dict[Entry, Pairs] = {}
        while entries := [entry for lane in self._lanes for entry in lane.entries]:
            self._stage_again()
            earlier, suspects = suspects, {}
            for entry in entries:
                gpu = self.devices[entry.job.backend].gpu
                gate = Gate(GPU_NOISE if gpu else CPU_NOISE, comparisons)
                pairs = self._in_turns(entry, gate, earlier.get(entry))
                if pairs is None:
                    yield self._alone(entry)
                elif entry not in earlier and gate.suspects(pairs):
                    entry.release()
                    suspects[entry] = pairs
                else:
                    yield self._measured(entry, pairs.head, pairs.base)
            for lane in self._lanes:
                lane.start_afresh([entry for entry in lane.entries if entry in suspects])

    def _stage_again(self) -> None:
        """Put back, on all lanes at once, whatever went with a worker that has ended."""

        def stage(lane: Lane) -> None:
            for entry in lane.entries:
                entry.stage()

        on_each(self._lanes, stage)

    def _in_turns(self, entry: Entry, gate: Gate, earlier: Pairs | None) -> Pairs | None:
        if entry.base and entry.base.is_right and entry.head.is_right:
            with suppress(Withdrawn):
                return time_in_turns(entry.base, entry.head, gate, self._budget_s, earlier)
        return None

    def _alone(self, entry: Entry) -> Measured:
        rounds: Sequence[Round] = ()
        if entry.head.is_right:
            with suppress(Withdrawn):
                rounds = time_alone(entry.head, self._budget_s)
        return self._measured(entry, rounds, ())

    def _measured(self, entry: Entry, head: Sequence[Round], base: Sequence[Round]) -> Measured:
        entry.release()
        ceilings = self._ceilings[self.devices[entry.job.backend].device]
        pairing = self._pairing if base else None
        return Measured(
            entry.job,
            entry.head.record(head, ceilings, pairing),
            entry.base.record(base, ceilings, pairing) if entry.base else None,
        )


def _lane_count(cases: int, device_bytes: int) -> int:
    by_memory = min(device_bytes, psutil.virtual_memory().available) // _LANE_BYTES
    return max(1, min(_MOST_LANES, cores() * 3 // 4, cases // _CASES_PER_LANE, int(by_memory)))
