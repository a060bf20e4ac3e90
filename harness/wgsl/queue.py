"""Submitting dispatches, recording them, and timing them on the device's own clock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelgauge.errors import Unsupported
from kernelgauge.memory import Region
from kernelgauge.wgsl.context import context, device_errors
from kernelgauge.wgsl.native import nanoseconds_per_tick, wait
from kernelgauge.wgsl.transfer import read_buffers


@dataclass(frozen=True)
class Dispatch:
    """One launch, which can be repeated. It keeps its buffers alive, workspaces included."""

    pipeline: Any
    bind_group: Any
    grid: tuple[int, ...]


_recordings: list[list[Dispatch]] = []


def submit(dispatch: Dispatch) -> None:
    device = context().device
    encoder = device.create_command_encoder()
    _encode(encoder.begin_compute_pass(), [dispatch])
    device.queue.submit([encoder.finish()])
    if _recordings:
        _recordings[-1].append(dispatch)


def synchronize() -> None:
    """Wait for all queued work."""
    device = context().device
    with device_errors():
        _check_alive(device)
        device.queue.submit([])  # starts the writes that are still queued
        wait(device)
        _check_alive(device)


def _check_alive(device: Any) -> None:
    """Making a buffer raises if the device is lost, where a submit would abort the process."""
    device.create_buffer(size=4, usage="COPY_SRC")


@contextmanager
def record() -> Iterator[list[Dispatch]]:
    """Collect the dispatches made inside the block, less those of a nested one. They also run."""
    _recordings.append([])
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def time_dispatches(dispatches: Sequence[Dispatch], *, before: Sequence[Dispatch] = ()) -> float:
    """Replay dispatches in order, and return the seconds that the device spent on them all.

    `before` runs first and is not timed: the place to flush a cache or to raise the clocks.
    """
    shared = context()
    if "timestamp-query" not in shared.features:
        raise Unsupported(f"{shared.description.device} has no timestamp queries")
    device = shared.device
    with device_errors():
        queries = device.create_query_set(type="timestamp", count=2)
        resolved = device.create_buffer(size=16, usage="QUERY_RESOLVE|COPY_SRC")
        writes = {
            "query_set": queries,
            "beginning_of_pass_write_index": 0,
            "end_of_pass_write_index": 1,
        }
        encoder = device.create_command_encoder()
        _encode(encoder.begin_compute_pass(), before)
        _encode(encoder.begin_compute_pass(timestamp_writes=writes), dispatches)
        encoder.resolve_query_set(queries, 0, 2, resolved, 0)
        device.queue.submit([encoder.finish()])
    data = np.empty(16, np.uint8)
    read_buffers([Region(resolved, 0, data)])
    start, end = data.view(np.uint64).tolist()
    return float(end - start) * nanoseconds_per_tick(device.queue) * 1e-9


def _encode(compute_pass: Any, dispatches: Sequence[Dispatch]) -> None:
    for dispatch in dispatches:
        compute_pass.set_pipeline(dispatch.pipeline)
        compute_pass.set_bind_group(0, dispatch.bind_group)
        compute_pass.dispatch_workgroups(*dispatch.grid)
    compute_pass.end()
