"""On a CPU, fused AdamW pairs a parameter with the wrong elements of a transposed gradient."""

import torch


def step(grad: torch.Tensor, fused: bool) -> torch.Tensor:
    param = torch.zeros(8, 16)
    param.grad = grad
    torch.optim.AdamW([param], lr=0.1, fused=fused).step()
    return param


torch.manual_seed(0)
grad = torch.randn(16, 8).t()
right = step(grad, fused=False)
control = (step(grad.contiguous(), fused=True) - right).abs().max().item()
print(f"contiguous gradient (control): {control:.2g} from the unfused step")
assert control < 1e-6, "the control is wrong"
try:
    error = (step(grad, fused=True) - right).abs().max().item()
    print(f"transposed gradient: {error:.2g} from the unfused step")
    present = not error < 1e-6
except RuntimeError as refusal:
    if "same dtype, device, and layout" not in str(refusal):
        raise
    print("transposed gradient: refused, as on CUDA")
    present = False
print("defect:", "present" if present else "gone")
raise SystemExit(present)
