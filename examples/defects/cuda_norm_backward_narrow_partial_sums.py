"""Past 65536 rows, layer_norm adds up a bf16 weight's gradient from parts rounded to bf16."""

import torch


def misrounded(rows: int) -> int:
    """How many of the weight's 64 gradients are not the bf16 nearest to the true one."""
    x, dy = (torch.randn(rows, 64, device="cuda").bfloat16() for _ in range(2))
    gradients = []
    for dtype in torch.bfloat16, torch.float64:
        weight = torch.ones(64, dtype=dtype, device="cuda", requires_grad=True)
        y = torch.layer_norm(x.to(dtype), (64,), weight)
        gradients += torch.autograd.grad(y, weight, dy.to(dtype))
    return int((gradients[0] != gradients[1].bfloat16()).sum())


torch.manual_seed(0)
control, seen = misrounded(65536), misrounded(65537)
print(f"65536 rows (control): {control} of 64 are misrounded")
print(f"65537 rows: {seen} of 64 are misrounded")
assert control <= 3, "the control is wrong"
present = seen > 10
print("defect:", "present" if present else "gone")
raise SystemExit(present)
