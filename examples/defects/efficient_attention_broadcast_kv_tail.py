"""Efficient attention is wrong at some lengths when k and v are expanded over the heads."""

from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

torch.manual_seed(0)
present, controls = False, []
for length, kind in product((65, 66, 129), ("causal", "random")):
    q = torch.randn(1, 8, length, 128, dtype=torch.float16, device="cuda")
    k, v = (torch.randn_like(q[:, :1]).expand_as(q) for _ in "kv")
    draws = torch.rand(length, length, device="cuda")
    mask = (draws >= 0).tril() if kind == "causal" else draws > 0.3
    right = attention(q.double(), k.double(), v.double(), mask)
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        error = (attention(q, k, v, mask) - right).abs().max().item()
        control = (attention(q, k.contiguous(), v.contiguous(), mask) - right).abs().max().item()
    print(f"length {length}, {kind} mask: error {error:.2g}; k, v copied (control): {control:.2g}")
    controls.append(control)
    present |= not error < 0.1
assert all(control < 0.01 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
