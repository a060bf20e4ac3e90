"""SOFT_MAX_BACK steps from head to head by the row stride, which is free if a head has one row."""

from _ggml import Context

g = Context()
y = g.tensor([[[0.5, 0.5]], [[0.5, 0.5]]])
cache = g.tensor([[[4, 0], [8, 0]], [[-28, 0], [-28, 0]]])  # two tokens of two heads
first_token = g.view_3d(cache, 2, 2, 1, 8, 16, 0)
dy = g.permute(first_token, 0, 2, 1, 3)
control, seen = (g.compute(g.soft_max_ext_back(x, y, 1.0, 0.0)).tolist() for x in (g.cont(dy), dy))
print(f"two heads of one row, dy copied (control): {control}; right: [1, -1, 2, -2]")
print(f"two heads of one row, dy permuted: {seen}; right: [1, -1, 2, -2]")
assert control == [1, -1, 2, -2], "the control is wrong"
present = seen != control
print("defect:", "present" if present else "gone")
raise SystemExit(present)
