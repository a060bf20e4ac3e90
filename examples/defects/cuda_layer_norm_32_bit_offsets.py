"""layer_norm is wrong in the rows past 2^32 elements. Needs 18 GB of GPU memory."""

import torch
from torch.nn.functional import layer_norm


def error_of_last_rows(x: torch.Tensor) -> float:
    torch.cuda.empty_cache()
    seen = layer_norm(x, [1024])[-64:]
    return (seen - layer_norm(x[-64:].double(), [1024])).abs().max().item()


torch.manual_seed(0)
x = torch.randn(2**22 + 64, 1024, dtype=torch.float16, device="cuda")
control = error_of_last_rows(x[128:])
print(f"2^22 - 64 rows (control): the last 64 are off by {control:.2g}")
error = error_of_last_rows(x)
print(f"2^22 + 64 rows: the same 64 are off by {error:.2g}")
assert control < 0.01, "the control is wrong"
present = not error < 0.1
print("defect:", "present" if present else "gone")
raise SystemExit(present)
