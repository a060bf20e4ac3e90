"""The tiled FLASH_ATTN_EXT gives zero for a NaN query when the keys do not fill a tile."""

import numpy as np
from _ggml import Context


def attend(keys: int) -> float:
    g = Context()
    q, ones = g.tensor(np.full((64, 64), np.nan)), g.tensor(np.ones((keys, 64)))
    return g.compute(g.flash_attn_ext(q, ones, ones, None, 1.0, 0.0, 0.0))[0]


control, seen = attend(64), attend(63)
print(f"64 NaN queries, 64 keys (control): {control}; right: nan")
print(f"64 NaN queries, 63 keys: {seen}; right: nan")
assert np.isnan(control), "the control is wrong"
present = not np.isnan(seen)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
