"""On a CPU, _scaled_mm divides an fp8 result by scale_result, where cuBLAS multiplies."""

import torch


def product(scale_a: float, scale_result: float) -> float:
    a = torch.ones(32, 32).to(torch.float8_e4m3fn)
    first, one, last = (torch.tensor(s) for s in (scale_a, 1.0, scale_result))
    out = torch._scaled_mm(a, a.t(), first, one, scale_result=last, out_dtype=a.dtype)
    return out.float()[0, 0].item()


control, seen = product(0.5, 1.0), product(1.0, 0.5)
print(f"32 ones by 32 ones, scale_a 0.5 (control): {control}; right: 16")
print(f"32 ones by 32 ones, scale_result 0.5: {seen}; right: 16")
assert control == 16, "the control is wrong"
present = seen != 16
print("defect:", "present" if present else "gone")
raise SystemExit(present)
