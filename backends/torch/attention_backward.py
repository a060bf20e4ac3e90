"""The gradients of attention, by whichever kernel PyTorch dispatches to."""

from kernelgauge.backends.torch import kernel, sdpa_backward

kernel("attention_backward", precision=sdpa_backward.precision)(sdpa_backward.gradients)
