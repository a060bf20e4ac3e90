"""With a softcap and no mask, the tiled FLASH_ATTN_EXT gives weight to its tile's padding."""

import numpy as np
from _ggml import Context


def attend(queries: int) -> float:
    g = Context()
    q, one = g.tensor(np.zeros((queries, 64))), g.tensor(np.ones((1, 64)))
    return g.compute(g.flash_attn_ext(q, one, one, None, 1.0, 0.0, 2.0)).min()


control, seen = attend(63), attend(64)
print(f"one key, v of ones, softcap 2, 63 queries (control): {control:.3g}; right: 1")
print(f"one key, v of ones, softcap 2, 64 queries: {seen:.3g}; right: 1")
assert np.isclose(control, 1), "the control is wrong"
present = not np.isclose(seen, 1)
print("defect:", "present" if present else "gone")
raise SystemExit(present)
