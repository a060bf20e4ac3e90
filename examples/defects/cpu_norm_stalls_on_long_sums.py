"""On a CPU, vector_norm of a long f32 tensor comes out short."""

import math

import torch

torch.manual_seed(0)
x = torch.rand(2**26)
right = math.sqrt(sum(part.double().square().sum().item() for part in x.split(2**20)))
rows = torch.linalg.vector_norm(x.view(2**13, 2**13), dim=1)
control, seen = torch.linalg.vector_norm(rows).item(), torch.linalg.vector_norm(x).item()
print(f"2^26 uniform values, as a norm of rows' norms (control): {control:.2f}; right: {right:.2f}")
print(f"2^26 uniform values, at once: {seen:.2f}; right: {right:.2f}")
assert math.isclose(control, right, rel_tol=1e-5), "the control is wrong"
present = not math.isclose(seen, right, rel_tol=1e-4)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
