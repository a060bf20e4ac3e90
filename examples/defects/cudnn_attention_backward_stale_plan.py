"""cuDNN attention's gradients are wrong if dy has other strides than in an earlier call."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad
from torch.nn.functional import scaled_dot_product_attention as attention

LAYOUTS = {
    "contiguous": lambda dy: dy,
    "permuted": lambda dy: dy.transpose(1, 2).contiguous().transpose(1, 2),
    "row-padded": lambda dy: pad(dy, (0, 8))[..., :-8],
}


def error(lq: int, layout: str, role: str) -> float:
    q, k, v, dy = (torch.randn(2, 2, n, 64, device="cuda").half() for n in (lq, 16, 16, lq))
    wide = [x.double().requires_grad_() for x in (q, k, v)]
    right = torch.autograd.grad(attention(*wide), wide, dy.double())
    narrow = [x.requires_grad_() for x in (q, k, v)]
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        seen = torch.autograd.grad(attention(*narrow), narrow, LAYOUTS[layout](dy))
    worst = torch.stack([(a - b).abs().max() for a, b in zip(seen, right, strict=True)]).max()
    print(f"{lq} queries, {layout} dy, {role}: error {worst:.2g}")
    return worst.item()


torch.manual_seed(0)
present, controls = False, []
for lq, layout in (9, "permuted"), (11, "row-padded"):
    controls.append(error(lq + 1, layout, "first call at this shape (control)"))
    controls.append(error(lq, "contiguous", "first call at this shape (control)"))
    present |= not error(lq, layout, "second call") < 0.1
assert all(control < 0.02 for control in controls), "a control is wrong"
print("defect:", "present" if present else "gone")
raise SystemExit(present)
