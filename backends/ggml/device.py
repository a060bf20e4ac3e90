"""The one device of the ggml build that kernels run on."""

import ctypes
import os
from dataclasses import dataclass, replace
from functools import cache

import kernelgauge as kg
from kernelgauge.backends.ggml.library import library

DEVICE_VARIABLE = "KERNELGAUGE_GGML_DEVICE"
THREADS_VARIABLE = "KERNELGAUGE_GGML_THREADS"
# More than one, so that work is really divided, and the same everywhere, since some sums' order
# follows from it.
_THREADS = 2
_MOST_THREADS = 512
_GPU_TYPES = (1, 2)  # discrete and integrated


@dataclass(frozen=True)
class Device:
    """handle and backend are ggml's pointers. is_host: it computes in ordinary memory."""

    name: str
    handle: int
    backend: int
    is_host: bool
    threads: int | None

    def describe(self, host: kg.Device) -> kg.Device:
        ggml = library()
        gpu = ggml.ggml_backend_dev_type(self.handle) in _GPU_TYPES
        threads = f", {self.threads} threads" if self.threads else ""
        return replace(
            host,
            device=f"{self.name}: {ggml.ggml_backend_dev_description(self.handle).decode()}",
            driver=f"ggml commit {ggml.ggml_commit().decode()}{threads}",
            gpu=gpu,
            versions={"ggml": ggml.ggml_version().decode()},
        )


@cache
def open_device() -> Device:
    """Raises `Unavailable` if the library or the device is not there."""
    ggml = library()
    handles = map(ggml.ggml_backend_dev_get, range(ggml.ggml_backend_dev_count()))
    named = {ggml.ggml_backend_dev_name(handle).decode(): handle for handle in handles}
    wanted = os.environ.get(DEVICE_VARIABLE) or "CPU"
    name = next((each for each in named if each.lower() == wanted.lower()), None)
    if name is None:
        remedy = f"set {DEVICE_VARIABLE} to one of {', '.join(named)}"
        raise kg.Unavailable(f"this ggml has no device {wanted!r}: {remedy}")
    handle = named[name]
    if not (backend := ggml.ggml_backend_dev_init(handle, None)):
        raise kg.Unavailable(f"ggml could not start its device {name}")
    is_host = ggml.ggml_backend_buft_is_host(ggml.ggml_backend_dev_buffer_type(handle))
    return Device(name, handle, backend, is_host, _set_threads(handle, backend))


def _set_threads(handle: int, backend: int) -> int | None:
    """The number of threads, if the device has such a setting."""
    ggml = library()
    registry = ggml.ggml_backend_dev_backend_reg(handle)
    setter = ggml.ggml_backend_reg_get_proc_address(registry, b"ggml_backend_set_n_threads")
    if not setter:
        return None
    text = os.environ.get(THREADS_VARIABLE) or str(_THREADS)
    if not (text.isascii() and text.isdigit() and 0 < int(text) <= _MOST_THREADS):
        raise kg.Unavailable(f"{THREADS_VARIABLE} is from 1 to {_MOST_THREADS}, not {text!r}")
    ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int)(setter)(backend, int(text))
    return int(text)
