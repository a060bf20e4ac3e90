"""Reflection padding takes more than 65535 batches or channels, but its gradient does not."""

import torch
from torch.nn.functional import pad

RIGHT = [1.0, 2.0, 2.0, 1.0]  # how often each of four elements appears in the padded row

present = False
for shape in (65535, 1, 4), (1, 65535, 4), (65536, 1, 4), (1, 65536, 4):
    control = max(shape) == 65535
    x = torch.zeros(shape, device="cuda", requires_grad=True)
    y = pad(x, (1, 1), mode="reflect")
    try:
        seen = torch.autograd.grad(y, x, torch.ones_like(y))[0][-1, -1].tolist()
    except RuntimeError as failure:
        if control or "CUDA error: invalid" not in str(failure):
            raise
        seen = str(failure).splitlines()[0]
    print(f"{shape}{' (control)' * control}: {seen}; right: {RIGHT}")
    assert seen == RIGHT or not control, "the control is wrong"
    present |= seen != RIGHT
print("defect:", "present" if present else "gone")
raise SystemExit(present)
