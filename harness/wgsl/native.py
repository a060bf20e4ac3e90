"""The calls into wgpu-native that wgpu-py does not wrap, or wraps at a cost."""

import functools
from typing import Any


@functools.cache
def _api() -> Any:
    from wgpu.backends.wgpu_native import _api

    return _api


def wait(device: Any) -> None:
    """Block until all submitted work is done, with no hand-over to wgpu-py's polling thread."""
    api = _api()
    api.libf.wgpuDevicePoll(device._internal, True, api.ffi.NULL)


def mapped_bytes(device: Any, buffer: Any) -> Any:
    """A MAP_READ buffer's bytes once all submitted work is done. Valid until its destroy()."""
    api = _api()
    results: list[tuple[int, str]] = []

    def finish(status: int, message: Any, *_: Any) -> None:
        results.append((status, api.from_c_string_view(message)))

    callback = api.ffi.callback("WGPUBufferMapCallback", finish)
    request = {"mode": api.lib.WGPUCallbackMode_AllowProcessEvents, "callback": callback}
    api.libf.wgpuBufferMapAsync(buffer._internal, api.lib.WGPUMapMode_Read, 0, buffer.size, request)
    while not results:
        wait(device)
    status, message = results[0]
    if status != api.lib.WGPUMapAsyncStatus_Success:
        raise RuntimeError(f"could not map a buffer: {message}")
    address = api.libf.wgpuBufferGetMappedRange(buffer._internal, 0, buffer.size)
    return api.ffi.buffer(address, buffer.size)


def nanoseconds_per_tick(queue: Any) -> float:
    """The length of a tick in the results of timestamp queries."""
    return float(_api().lib.wgpuQueueGetTimestampPeriod(queue._internal))
