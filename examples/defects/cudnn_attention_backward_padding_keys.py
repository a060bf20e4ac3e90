"""cuDNN attention's dq is NaN at some lengths when every logit is far below zero."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention


def count_not_finite(length: int, logit: float) -> int:
    noise = torch.randn(4, 2, 2, length, 64, device="cuda")
    q = (logit / 64 + noise[0] / 16).bfloat16().requires_grad_()
    k, v, dy = (8 + noise[1] / 2).bfloat16(), noise[2].bfloat16(), noise[3].bfloat16()
    mask = torch.ones(length, length, dtype=torch.bool, device="cuda").tril()
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        (dq,) = torch.autograd.grad(attention(q, k, v, mask), q, dy)
    count = int((~dq.isfinite()).sum())
    print(f"length {length}, logits near {logit}: {count} of {dq.numel()} not finite; right: 0")
    return count


torch.manual_seed(0)
print("controls:")
controls = count_not_finite(640, -120) + count_not_finite(64, 0)
print("triggers:")
present = count_not_finite(64, -120) + count_not_finite(192, -120) > 0
assert controls == 0, "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
