"""On a CPU, exact GELU of a contiguous tensor never writes an `out` that is not contiguous."""

import torch


def gelu_of_one(step: int) -> float:
    out = torch.full((4, 8 * step), -7.0)[:, ::step]
    torch.ops.aten.gelu.out(torch.ones(4, 8), out=out)
    return round(out.min().item(), 4)


control, seen = gelu_of_one(1), gelu_of_one(2)
print(f"gelu(1) into a contiguous out that held -7 (control): {control}; right: 0.8413")
print(f"gelu(1) into every second element: {seen}; right: 0.8413")
assert control == 0.8413, "the control is wrong"
present = seen != 0.8413
print("defect:", "present" if present else "gone")
raise SystemExit(present)
