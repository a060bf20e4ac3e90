"""The gradients of attention by one of PyTorch's CUDA kernels, and never by another."""

from kernelgauge.backends.torch import sdpa, sdpa_backward
from kernelgauge.backends.torch.pinned.attention import PINNED

for backend, choice in PINNED.items():
    register = backend.kernel(
        "attention_backward", dtypes=["f32", "f16", "bf16"], precision=sdpa_backward.precision
    )
    register(sdpa.refusals(choice)(sdpa_backward.gradients))
