"""rms_norm of a row that holds inf: x / inf is 0 for a finite x, but some widths give NaN."""

from itertools import product

import torch


def count_nonzero(columns: int, dtype: torch.dtype, device: str) -> int:
    x = torch.ones(2, columns, dtype=dtype, device=device)
    x[0, 0] = x[1, -1] = torch.inf
    out = torch.rms_norm(x, [columns], torch.ones_like(x[0]), 1e-6)[x.isfinite()]
    print(f"{device}, {dtype}, {columns} columns: 1 becomes {out[0]}, {out[-1]}; right: 0")
    return int((out != 0).sum())


DTYPES = torch.float32, torch.float16
print("controls:")
controls = sum(count_nonzero(64, t, "cuda") + count_nonzero(37, t, "cpu") for t in DTYPES)
print("triggers:")
present = sum(count_nonzero(n, t, "cuda") for n, t in product((3, 37), DTYPES)) > 0
assert controls == 0, "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
