"""llama.cpp's own kernels, called through ctypes in a libggml that is installed apart."""

import kernelgauge as kg


def _start(host: kg.Device) -> kg.Device:
    from kernelgauge.backends.ggml.device import open_device

    return open_device().describe(host)


backend = kg.Backend("ggml", arrays="numpy", package=__name__, start=_start)
