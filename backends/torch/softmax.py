"""`torch.softmax`, which takes neither a scale nor a mask."""

import torch

from kernelgauge.backends.torch import kernel


def distances(rows: int, columns: int, device: torch.device) -> torch.Tensor:
    """`j - p`, where row i sits at the position `p = i + columns - rows`."""
    positions = torch.arange(columns - rows, columns, device=device)
    return torch.arange(columns, device=device) - positions[:, None]


@kernel("softmax")
def softmax(
    x: torch.Tensor, *, scale: float, mask: torch.Tensor | None, alibi: torch.Tensor | None
) -> torch.Tensor:
    if scale == 1 and mask is None and alibi is None:
        return torch.softmax(x, -1)
    # Logits rounded to 16 bits would be another op, so they are formed in f32, as in a model.
    # That keeps the strides of x wherever it is dense.
    logits = x.float() * scale
    if alibi is not None:
        logits = logits + alibi[:, None, None] * distances(x.shape[-2], x.shape[-1], x.device)
    if mask is not None:
        logits = logits + mask
    # This is the softmax inside PyTorch's own attention: it gives zeros for a row of only -inf.
    return torch._safe_softmax(logits, -1).to(x.dtype)
