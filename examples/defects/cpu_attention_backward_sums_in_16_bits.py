"""On a CPU, attention's backward pass sums over blocks of queries in the gradient's own dtype."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention as attention


def dv(backend: SDPBackend) -> float:
    """Every query gives the one key a weight of 1, so with a dy of ones dv counts the queries."""
    q = torch.zeros(1, 1, 2**17, 8, dtype=torch.bfloat16)
    k, v = (torch.ones(1, 1, 1, 8, dtype=torch.bfloat16, requires_grad=True) for _ in "kv")
    with sdpa_kernel(backend):
        return torch.autograd.grad(attention(q, k, v), v, torch.ones_like(q))[0].max().item()


control, seen = dv(SDPBackend.MATH), dv(SDPBackend.FLASH_ATTENTION)
print(f"bf16, 2^17 queries, the math kernel (control): dv is {control}; right: {2**17}")
print(f"bf16, 2^17 queries, the fused kernel: dv is {seen}; right: {2**17}")
assert control == 2**17, "the control is wrong"
present = seen != 2**17
print("defect:", "present" if present else "gone")
raise SystemExit(present)
