"""A GPU's clocks, throttling and free memory, where NVML tells. It only reads."""

from functools import cache
from typing import Any

from kernelgauge.reports.results import AxisValue

# NVML's bits for the causes that slow a busy GPU.
_THROTTLES = {0x4: "power cap", 0x8: "hardware", 0x20: "heat", 0x40: "heat", 0x80: "power brake"}


def read_clocks(name: str, pci_address: str | None = None) -> dict[str, AxisValue]:
    """Of the GPU at this address or, without one, of the only GPU that has this name."""
    if (handle := _handle(name, pci_address)) is None:
        return {}
    import pynvml

    try:
        reasons = pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
        return {
            "sm_mhz": pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_SM),
            "memory_mhz": pynvml.nvmlDeviceGetClockInfo(handle, pynvml.NVML_CLOCK_MEM),
            "throttled": throttles(reasons),
        }
    except pynvml.NVMLError:
        return {}


def read_free_bytes(name: str) -> int | None:
    if (handle := _handle(name, None)) is None:
        return None
    import pynvml

    try:
        return int(pynvml.nvmlDeviceGetMemoryInfo(handle).free)
    except pynvml.NVMLError:
        return None


def throttles(reasons: int) -> str:
    return ", ".join(dict.fromkeys(cause for bit, cause in _THROTTLES.items() if reasons & bit))


@cache
def _handle(name: str, pci_address: str | None) -> Any:
    try:
        import pynvml
    except ImportError:
        return None
    try:
        pynvml.nvmlInit()
        if pci_address:
            return pynvml.nvmlDeviceGetHandleByPciBusId(pci_address)
        handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        named = [handle for handle in handles if pynvml.nvmlDeviceGetName(handle) == name]
    except pynvml.NVMLError:
        return None
    return named[0] if len(named) == 1 else None
