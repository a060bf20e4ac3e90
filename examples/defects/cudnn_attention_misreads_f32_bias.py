"""cuDNN attention accepts an f32 mask beside 16-bit operands, and gives wrong values."""

from contextlib import nullcontext
from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention

torch.manual_seed(0)
present, controls = False, []
for name, dtype, (lq, lk) in product(
    ("cudnn", "default"), (torch.float16, torch.bfloat16), ((64, 64), (33, 100))
):
    q, k, v = (torch.randn(2, 2, n, 64, dtype=dtype, device="cuda") for n in (lq, lk, lk))
    mask = torch.randn(2, 2, lq, lk, dtype=dtype, device="cuda")
    right = attention(q.double(), k.double(), v.double(), mask.double())
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION) if name == "cudnn" else nullcontext():
        controls.append((attention(q, k, v, mask) - right).abs().max().item())
        print(f"{name}, {dtype}, {lq}x{lk}: error {controls[-1]:.2g} with its own dtype (control)")
        try:
            out = attention(q, k, v, mask.float())
        except RuntimeError as refusal:
            if "CUDA error" in str(refusal):
                raise
            print("  the same mask as f32 is refused:", refusal)
            continue
    error = (out - right).nan_to_num(0).abs().max().item()
    print(f"  the same mask as f32: {out.isnan().sum()} of {out.numel()} NaN, error {error:.2g}")
    present |= bool(out.isnan().any()) or error > 0.1
assert all(control < 0.05 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
