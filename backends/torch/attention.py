"""Attention by whichever kernel PyTorch dispatches to."""

from kernelgauge.backends.torch import kernel, sdpa

kernel("attention", precision=sdpa.precision)(sdpa.sdpa)
