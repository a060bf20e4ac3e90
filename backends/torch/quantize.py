"""Encoding blocks with tensor operations. MXFP4's scale is rounded up, as FlashInfer's is."""

import torch

from kernelgauge.backends.torch import blocks, kernel


def _scale(runs: torch.Tensor, block_format: str) -> torch.Tensor:
    """`runs` have had any minimum taken away."""
    layout = blocks.FORMATS[block_format]
    size, place = runs.abs().max(-1, keepdim=True)
    if block_format == "mxfp4":
        # Adding a full fraction carries into the exponent unless this is a power of two already.
        bits = (size / 6).clamp(min=2.0**-126).view(torch.int32)
        return (bits + 0x7FFFFF & 0x7F800000).view(torch.float32)
    if block_format == "nvfp4":
        return (size / 6).clamp(max=448).to(layout.scale).float()
    if block_format == "q8_0" or layout.has_minimum:
        return size / max(layout.levels)
    return runs.gather(-1, place) / layout.levels[0]


def _codes(steps: torch.Tensor, block_format: str) -> torch.Tensor:
    """The codes of values in steps of their scale."""
    levels = blocks.FORMATS[block_format].levels
    if isinstance(levels, range):
        return (steps + (0.5 - levels[0])).clamp(max=len(levels) - 1).byte()
    if block_format == "q8_0":
        return (steps.trunc() + (2 * steps.frac()).trunc()).char().view(torch.uint8)
    ordered, codes = blocks.levels(block_format, steps.device).sort(stable=True)
    return codes.byte()[torch.bucketize(steps.contiguous(), (ordered[:-1] + ordered[1:]) / 2)]


@kernel("quantize")
def quantize(x: torch.Tensor, *, format: str, global_scale: float | None) -> torch.Tensor:
    layout = blocks.FORMATS[format]
    runs = x.float() if global_scale is None else x.float() * global_scale
    runs = runs.unflatten(-1, (x.shape[-1] // (layout.runs * layout.run), layout.runs, layout.run))
    fields = []
    if layout.has_minimum:
        minimum = runs.amin(-1, keepdim=True)
        fields.append(minimum.half())
        runs = runs - minimum
    scale = _scale(runs, format)
    codes = _codes(runs * torch.where(scale == 0, 0, 1 / scale), format)
    if len(layout.levels) == 32:
        bits = (codes >> 4).unflatten(-1, (4, 8)) << blocks.bit_positions(x.device)
        fields.append(bits.sum(-1, dtype=torch.uint8))
    if len(layout.levels) < 256:
        low, high = codes.chunk(2, -1)
        codes = low & 15 | high << 4
    parts = [
        field.clone(memory_format=torch.contiguous_format).view(torch.uint8).flatten(-2)
        for field in (scale.to(layout.scale), *fields, codes)
    ]
    return torch.cat(parts, -1).flatten(-2)
