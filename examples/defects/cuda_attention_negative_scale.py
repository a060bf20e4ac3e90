"""Flash and cuDNN attention give NaN for a negative scale. The control negates q instead."""

from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

KERNELS = SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION, SDPBackend.EFFICIENT_ATTENTION

torch.manual_seed(0)
present, controls = False, []
for backend, (lq, lk) in product(KERNELS, ((33, 100), (128, 128), (1, 100))):
    q, k, v = (torch.randn(2, 2, n, 64, dtype=torch.float16, device="cuda") for n in (lq, lk, lk))
    right = attention(q.double(), k.double(), v.double(), scale=-0.125)
    with sdpa_kernel(backend):
        controls.append((attention(-q, k, v, scale=0.125) - right).abs().max().item())
        out = attention(q, k, v, scale=-0.125)
    error = (out - right).abs().max().item()
    print(
        f"{backend.name}, {lq}x{lk}: {out.isnan().sum()} of {out.numel()} NaN, error {error:.2g};",
        f"control: error {controls[-1]:.2g}",
    )
    present |= not error < 0.1
assert all(control < 0.01 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
