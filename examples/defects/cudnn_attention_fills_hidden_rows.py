"""A query that a boolean mask hides from every key gets zeros from all kernels but cuDNN's."""

from contextlib import nullcontext

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

KERNELS = {
    "math (control)": SDPBackend.MATH,
    "efficient (control)": SDPBackend.EFFICIENT_ATTENTION,
    "cudnn": SDPBackend.CUDNN_ATTENTION,
    "default": None,
}

torch.manual_seed(0)
present, controls = False, []
for lq, lk in (64, 64), (33, 100):
    q, k = (torch.randn(2, 2, n, 64, dtype=torch.float16, device="cuda") for n in (lq, lk))
    v = torch.full_like(k, 3.0)
    mask = torch.ones(lq, lk, dtype=torch.bool, device="cuda")
    mask[5] = False
    for name, backend in KERNELS.items():
        with nullcontext() if backend is None else sdpa_kernel(backend):
            seen = attention(q, k, v, mask)[:, :, 5].abs().max().item()
        print(f"{name}, {lq}x{lk}, v all 3: the hidden row holds {seen:.3g}; right: 0")
        if "control" in name:
            controls.append(seen)
        else:
            present |= seen != 0
assert not any(controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
