"""Choosing an adapter, and the one device that this process shares."""

import functools
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from kernelgauge.errors import DeviceLost, Unavailable
from kernelgauge.reports.results import Device

ADAPTER_VARIABLE = "KERNELGAUGE_WGPU_ADAPTER"
PORTABLE_VARIABLE = "KERNELGAUGE_WGPU_PORTABLE"

_ADAPTER_KINDS = ("DiscreteGPU", "IntegratedGPU", "VirtualGPU", "Unknown", "CPU")  # best first
_OPTIONAL_FEATURES = ("shader-f16", "subgroup")
_DEFAULT_LIMITS = {
    "max-bind-groups": 4,
    "max-buffer-size": 2**28,
    "max-compute-invocations-per-workgroup": 256,
    "max-compute-workgroup-size-x": 256,
    "max-compute-workgroup-size-y": 256,
    "max-compute-workgroup-size-z": 64,
    "max-compute-workgroup-storage-size": 2**14,
    "max-compute-workgroups-per-dimension": 65535,
    "max-storage-buffer-binding-size": 2**27,
    "max-storage-buffers-per-shader-stage": 8,
    "max-uniform-buffer-binding-size": 2**16,
    "max-uniform-buffers-per-shader-stage": 12,
    "min-storage-buffer-offset-alignment": 256,
    "min-uniform-buffer-offset-alignment": 256,
}


@dataclass(frozen=True, eq=False)
class Context:
    """A `wgpu.GPUDevice`, and what a kernel needs to know to choose its sizes."""

    device: Any
    description: Device
    gpu: bool
    portable: bool
    features: frozenset[str]
    limits: Mapping[str, int]

    @property
    def max_threads(self) -> int:
        return self.limits["max-compute-invocations-per-workgroup"]

    @property
    def workgroup_bytes(self) -> int:
        return self.limits["max-compute-workgroup-storage-size"]


def context() -> Context:
    """The shared device, opened on first use. Raises `Unavailable` where there is none."""
    portable = os.environ.get(PORTABLE_VARIABLE, "") not in ("", "0")
    return _open(os.environ.get(ADAPTER_VARIABLE) or "0", portable)


@contextmanager
def device_errors() -> Iterator[None]:
    """Turn wgpu's reports of a lost or full device into the exceptions that the harness knows."""
    try:
        yield
    except Exception as error:
        if not _is_from_wgpu(error):
            raise
        text = str(error).lower()
        if "device is lost" in text or "device lost" in text or "device is invalid" in text:
            raise DeviceLost(str(error)) from error
        if "not enough memory" in text or "out of memory" in text:
            raise MemoryError(str(error)) from error
        raise


def _is_from_wgpu(error: Exception) -> bool:
    import wgpu

    return isinstance(error, wgpu.GPUError | RuntimeError)


@functools.cache
def _open(index: str, portable: bool) -> Context:
    if not index.isdecimal():
        raise Unavailable(f"{ADAPTER_VARIABLE} is {index!r}; set it to a number from 0")
    adapters = _adapters()
    import wgpu

    adapter = adapters[int(index) % len(adapters)]
    wanted = ("timestamp-query", *(() if portable else _OPTIONAL_FEATURES))
    features = [name for name in wanted if name in adapter.features]
    try:
        device = adapter.request_device_sync(
            required_features=features, required_limits=_DEFAULT_LIMITS if portable else {}
        )
    except RuntimeError as error:
        raise Unavailable(f"{adapter.info['device']} did not open: {error}") from error
    info = adapter.info
    gpu = info["adapter_type"] != "CPU"
    description = Device(
        device=info["device"] + (", default limits" if portable else ""),
        driver=f"{info['backend_type']} {info['description']}",
        gpu=gpu,
        versions={"wgpu": wgpu.__version__},
    )
    return Context(device, description, gpu, portable, frozenset(features), device.limits)


@functools.cache
def _adapters() -> list[Any]:
    """The adapters of the best kind present, each once."""
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except ImportError as error:
        raise Unavailable("wgpu is not installed: pip install 'kernelgauge[wgpu]'") from error
    # Mesa looks for a display there, and complains on stderr when the variable is unset.
    os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    with suppress(RuntimeError):  # the user's own code has started wgpu already
        set_instance_extras(backends=["Primary"])
    found = wgpu.gpu.enumerate_adapters_sync()
    for kind in _ADAPTER_KINDS:
        for api in ("Vulkan", "Metal", "D3D12"):
            matching = [
                adapter
                for adapter in found
                if (adapter.info["adapter_type"], adapter.info["backend_type"]) == (kind, api)
            ]
            if matching:
                return matching
    raise Unavailable(
        "no Vulkan, Metal or Direct3D 12 adapter: install the GPU's Vulkan driver or, to run on "
        "the CPU, lavapipe (apt-get install libvulkan1 mesa-vulkan-drivers)"
    )
