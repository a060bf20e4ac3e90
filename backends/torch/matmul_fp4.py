"""Decodes both operands to f32 and multiplies: `_scaled_mm` takes FP4 only from Blackwell on."""

import torch

from kernelgauge.backends.torch import blocks, kernel
from kernelgauge.backends.torch.tensors import TORCH_DTYPES


def _decoded(
    pairs: torch.Tensor, scales: torch.Tensor, fp4_format: str, swizzled: bool
) -> torch.Tensor:
    layout = blocks.FORMATS[fp4_format]
    rows, runs = len(pairs), 2 * pairs.shape[1] // layout.run
    if swizzled:
        tiles = scales.view(-(-rows // 128), -(-runs // 4), 32, 4, 4).transpose(1, 3)
        scales = tiles.flatten(0, 2).flatten(1)[:rows, :runs]
    codes = torch.stack([pairs & 15, pairs >> 4], -1).view(rows, runs, layout.run)
    values = blocks.levels(fp4_format, pairs.device)[codes.int()]
    return (values * scales.view(layout.scale).float()[..., None]).flatten(1)


@kernel("matmul_fp4", dtypes=["nvfp4", "mxfp4"])
def matmul_fp4(
    a: torch.Tensor,
    b: torch.Tensor,
    a_scale: torch.Tensor,
    b_scale: torch.Tensor,
    *,
    format: str,
    alpha: float,
    out_dtype: str,
    swizzled: bool,
    swap_ab: bool | None,
) -> torch.Tensor:
    left, right = _decoded(a, a_scale, format, swizzled), _decoded(b, b_scale, format, swizzled)
    sums = (right @ left.T).T if swap_ab else left @ right.T
    return (alpha * sums).to(TORCH_DTYPES[out_dtype])
