"""On a CPU, causal attention gives NaN for a negative scale. The control negates q instead."""

import torch
from torch.nn.functional import scaled_dot_product_attention as attention

x = torch.ones(1, 1, 4, 8)
control = attention(-x, x, x, is_causal=True, scale=0.5)[0, 0, :, 0]
seen = attention(x, x, x, is_causal=True, scale=-0.5)[0, 0, :, 0]
print(f"v of ones, scale 0.5 and -q (control): {control.tolist()}; right: all 1")
print(f"v of ones, scale -0.5: {seen.tolist()}; right: all 1")
assert torch.allclose(control, torch.ones(4)), "the control is wrong"
present = not torch.allclose(seen, torch.ones(4))
print("defect:", "present" if present else "gone")
raise SystemExit(present)
