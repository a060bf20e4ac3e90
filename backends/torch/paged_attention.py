"""Paged attention. PyTorch has no kernel for it, so the pages are gathered and it is composed."""

import torch

from kernelgauge.backends.torch import kernel


@kernel("paged_attention", dtypes=["f32", "f16", "bf16", "e4m3", "e5m2"])
def paged_attention(
    q: torch.Tensor,
    k_pages: torch.Tensor,
    v_pages: torch.Tensor,
    page_table: torch.Tensor,
    lengths: torch.Tensor,
    *,
    scale: float,
    window: int | None,
    alibi: torch.Tensor | None,
    softcap: float | None,
    k_scale: float | None,
    v_scale: float | None,
    return_lse: bool,
) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
    (batch, heads, lq, _), (_, groups, slots, _) = q.shape, k_pages.shape
    keys = torch.arange(page_table.shape[1] * slots, device=q.device)
    unused = keys >= lengths[:, None]
    pages = page_table.masked_fill(unused[:, ::slots], 0)

    def gathered(pool: torch.Tensor, factor: float | None) -> torch.Tensor:
        dense = pool[pages].float().transpose(1, 2).flatten(2, 3)
        dense = dense.masked_fill(unused[:, None, :, None], 0)
        return dense if factor is None else dense * factor

    scores = q.float().reshape(batch, groups, -1, q.shape[3]) @ gathered(k_pages, k_scale).mT
    scores = scores.reshape(batch, heads, lq, -1) * scale
    if softcap is not None:
        scores = softcap * torch.tanh(scores / softcap)
    positions = lengths[:, None] + torch.arange(-lq, 0, device=q.device)
    ahead = (keys - positions[..., None])[:, None]
    if alibi is not None:
        scores = scores + alibi[:, None, None] * ahead
    hidden = ahead > 0 if window is None else (ahead > 0) | (ahead <= -window)
    scores = scores.masked_fill(hidden, -torch.inf)

    weights = scores.softmax(-1).masked_fill(hidden, 0).reshape(batch, groups, -1, len(keys))
    output = (weights @ gathered(v_pages, v_scale)).reshape(batch, heads, lq, -1).to(q.dtype)
    return (output, scores.logsumexp(-1)) if return_lse else output
