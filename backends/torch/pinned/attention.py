"""Attention by one of PyTorch's CUDA kernels, and never by another."""

from torch.nn.attention import SDPBackend

from kernelgauge.backends.torch import cudnn, efficient, flash, sdpa

PINNED = {
    flash: SDPBackend.FLASH_ATTENTION,
    efficient: SDPBackend.EFFICIENT_ATTENTION,
    cudnn: SDPBackend.CUDNN_ATTENTION,
}

for backend, choice in PINNED.items():
    register = backend.kernel("attention", dtypes=["f32", "f16", "bf16"], precision=sdpa.precision)
    register(sdpa.refusals(choice)(sdpa.sdpa))
