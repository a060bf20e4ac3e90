"""_scaled_mm takes dense scales of 128x128 blocks, which cuBLAS reads as padded to 4 along K."""

import torch


def product(k: int) -> list[float]:
    """Ones by ones with scales of 1, in each of two blocks along N. After b's scales come 7s."""
    blocks = k // 128
    a = torch.ones(256, k, device="cuda").to(torch.float8_e4m3fn)
    a_scale = torch.ones(blocks, 256, device="cuda").t()
    b_scale = torch.full((64,), 7.0, device="cuda")[: 2 * blocks].fill_(1).view(2, blocks).t()
    return torch._scaled_mm(a, a.t(), a_scale, b_scale, out_dtype=torch.bfloat16)[0, ::128].tolist()


control = product(512)
print(f"K of 512 (control): {control}; right: both 512")
present = False
for k in 256, 384, 640:
    try:
        seen = product(k)
    except (RuntimeError, ValueError) as refusal:
        if "scal" not in str(refusal) or "CUDA error" in str(refusal):
            raise
        print(f"K of {k} is refused: {str(refusal).splitlines()[0]}")
    else:
        print(f"K of {k}: {seen}; right: both {k}")
        present |= seen != [k, k]
assert control == [512, 512], "the control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
