"""ALiBi's slopes, from tensor operations."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("alibi_slopes")
def alibi_slopes(*, heads: int, max_bias: float, out: torch.Tensor) -> None:
    whole = 1 << (heads.bit_length() - 1)
    head = torch.arange(heads, device=out.device)
    power = torch.where(head < whole, head + 1, head - whole + 0.5)
    torch.exp2(power * (-max_bias / whole), out=out)
