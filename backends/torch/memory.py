"""Opens PyTorch's tensors on the CPU or a GPU, or says what is missing."""

import kernelgauge as kg


def open_memory(device: str) -> kg.Memory:
    try:
        import torch
    except ImportError as error:
        raise kg.Unavailable(
            "PyTorch is not installed: pip install 'kernelgauge[torch]'"
        ) from error
    if device == "cpu":
        from kernelgauge.backends.torch.cpu_memory import TorchCpuMemory

        return TorchCpuMemory()
    if not device.startswith("cuda"):
        raise kg.Unavailable(f'the device is {device!r}; use "cpu", "cuda" or "cuda:N"')
    if torch.version.cuda is None:
        raise kg.Unavailable(
            f"it needs an NVIDIA GPU and a CUDA build of PyTorch, which {torch.__version__} is not"
        )
    try:
        from kernelgauge.backends.torch.gpu_memory import TorchGpuMemory
    except ImportError as error:
        raise kg.Unavailable(f"{error}: pip install cuda-bindings") from error
    return TorchGpuMemory(device)
