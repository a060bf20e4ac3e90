"""IM2COL takes an image's rows to be adjacent, so it reads the gaps of a view as pixels."""

from _ggml import F32, Context

g = Context()
view = g.view_2d(g.tensor([[1, 2, -7], [3, 4, -7]]), 2, 2, 3 * 4, 0)
window = g.new_tensor_2d(F32, 2, 2)
control, seen = (
    g.compute(g.im2col(window, image, 1, 1, 0, 0, 1, 1, True, F32)).tolist()
    for image in (g.cont(view), view)
)
print(f"a 2x2 image as one patch, contiguous (control): {control}; right: [1, 2, 3, 4]")
print(f"the same with a -7 after each row: {seen}; right: [1, 2, 3, 4]")
assert control == [1, 2, 3, 4], "the control is wrong"
present = seen != control
print("defect:", "present" if present else "gone")
raise SystemExit(present)
