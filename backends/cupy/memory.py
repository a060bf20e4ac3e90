"""Opens CuPy's arrays on a GPU, or says what is missing."""

import kernelgauge as kg
from kernelgauge.cuda.runtime import HOW_TO_ENABLE


def open_memory(device: str) -> kg.Memory:
    try:
        from kernelgauge.backends.cupy.gpu_memory import CupyMemory
    except ImportError as error:
        missing = error.name or "CuPy"
        raise kg.Unavailable(f"{missing} cannot be imported: {HOW_TO_ENABLE}") from error
    return CupyMemory(device)
