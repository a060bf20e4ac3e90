"""Calls into the CUDA driver, with its errors as kernelgauge's exceptions."""

from typing import Any

from cuda.bindings import driver as api

from kernelgauge.cuda.runtime import Properties
from kernelgauge.errors import DeviceLost, Unavailable

__all__ = ["activate", "api", "check", "device_properties"]

# A kernel's fault: every later call in the process fails too.
_FATAL = {
    f"CUDA_ERROR_{name}"
    for name in (
        "ASSERT",
        "ECC_UNCORRECTABLE",
        "HARDWARE_STACK_ERROR",
        "ILLEGAL_ADDRESS",
        "ILLEGAL_INSTRUCTION",
        "INVALID_ADDRESS_SPACE",
        "INVALID_PC",
        "LAUNCH_FAILED",
        "LAUNCH_TIMEOUT",
        "MISALIGNED_ADDRESS",
    )
}


def check(returned: tuple[Any, ...]) -> Any:
    """The result of a call through `api`, which returns its status first."""
    status = returned[0]
    if not status:
        return returned[-1]
    text = api.cuGetErrorString(status)[1] or b"no description"
    message = f"{status.name}: {text.decode()}"
    if status.name == "CUDA_ERROR_OUT_OF_MEMORY":
        raise MemoryError(message)
    raise DeviceLost(message) if status.name in _FATAL else RuntimeError(message)


def activate(index: int) -> None:
    """Make current the device's primary context, which CuPy and PyTorch use too."""
    try:
        check(api.cuInit(0))
        count = check(api.cuDeviceGetCount())
    except (RuntimeError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise Unavailable(f"it needs an NVIDIA GPU and its driver ({cause})") from error
    if index >= count:
        raise Unavailable(f"there is no cuda:{index}; {count} GPUs are visible")
    check(api.cuCtxSetCurrent(check(api.cuDevicePrimaryCtxRetain(check(api.cuDeviceGet(index))))))


def device_properties(index: int) -> Properties:
    device = check(api.cuDeviceGet(index))

    def attribute(name: str) -> int:
        key = getattr(api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(check(api.cuDeviceGetAttribute(key, device)))

    major, minor = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
    return Properties(
        name=check(api.cuDeviceGetName(256, device)).split(b"\0")[0].decode(),
        capability=10 * major + minor,
        multiprocessors=attribute("MULTIPROCESSOR_COUNT"),
        shared_bytes=attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
    )
