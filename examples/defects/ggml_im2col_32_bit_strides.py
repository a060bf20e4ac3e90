"""IM2COL reads the wrong image when images lie 2 GiB apart. Maps 4 GiB, and touches a few pages."""

from _ggml import F32, Context, memory

GIB = 1 << 30
g = Context(4 * GIB + (1 << 24))
store = g.new_tensor_1d(F32, GIB + 1)


def pixels(stride: int) -> list[float]:
    """Two images of one pixel. The first is in the store's middle, so that -2 GiB is readable."""
    memory(store)[[0, 2 * GIB // 4, (2 * GIB + stride) // 4]] = -7, 1, 2
    images = g.view_4d(store, 1, 1, 1, 2, 4, 4, stride, 2 * GIB)
    window = g.new_tensor_1d(F32, 1)
    return g.compute(g.im2col(window, images, 1, 1, 0, 0, 1, 1, True, F32)).tolist()


control, seen = pixels(2 * GIB - 4), pixels(2 * GIB)
print(f"images 4 bytes less than 2 GiB apart (control): {control}; right: [1, 2]")
print(f"images 2 GiB apart, with a -7 as far before the first: {seen}; right: [1, 2]")
assert control == [1, 2], "the control is wrong"
present = seen != control
print("defect:", "present" if present else "gone")
raise SystemExit(present)
