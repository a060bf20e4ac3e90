"""SOFT_MAX gives NaN for a row of only -inf, where ggml's own attention gives zero."""

import numpy as np
from _ggml import F16, Context

g = Context()
hidden, ones = g.tensor([[-np.inf] * 4]), g.tensor(np.ones((4, 4)))
query, mask = g.tensor(np.ones(4)), g.cast(hidden, F16)
control = g.compute(g.flash_attn_ext(query, ones, ones, mask, 1.0, 0.0, 0.0))
seen = g.compute(g.soft_max_ext(query, mask, 1.0, 0.0))
print(f"FLASH_ATTN_EXT with every key hidden (control): {control}; right: all 0")
print(f"SOFT_MAX with the same mask: {seen}; right: all 0")
assert not control.any(), "the control is wrong"
present = bool(seen.any())
print("defect:", "present" if present else "gone")
raise SystemExit(present)
