"""A Triton kernel: softmax with one program for each row. It needs an NVIDIA GPU.

kernelgauge run --plugin examples/triton_kernel.py --backend example-triton
"""

import torch
import triton
import triton.language as tl

import kernelgauge as kg

backend = kg.Backend("example-triton", arrays="torch", device="cuda")


@triton.jit
def load_logits(row, stride, at, columns, scale):
    values = tl.load(row + at * stride, mask=at < columns).to(tl.float32)
    return tl.where(at < columns, values * scale, float("-inf"))


# Triton compiles again for each pattern of integers that are 1 or multiples of 16. That pays
# for the inner axes only.
@triton.jit(do_not_specialize=["heads", "rows", "x0", "x1", "out0", "out1"])
def softmax_rows(
    x, x0, x1, x2, x3,
    out, out0, out1, out2, out3,
    heads, rows, columns, scale, BLOCK: tl.constexpr,
):  # fmt: skip
    # Indices are 64-bit, so that their products with strides are.
    number = tl.program_id(0).to(tl.int64)
    lanes = tl.arange(0, BLOCK).to(tl.int64)
    batch = number // rows // heads
    head = number // rows % heads
    row = number % rows
    source = x + batch * x0 + head * x1 + row * x2
    target = out + batch * out0 + head * out1 + row * out2

    tops = tl.full([BLOCK], float("-inf"), tl.float32)
    for start in range(0, columns, BLOCK):
        tops = tl.maximum(tops, load_logits(source, x3, start + lanes, columns, scale))
    top = tl.max(tops, 0)
    top = tl.where(top == float("-inf"), 0.0, top)

    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, columns, BLOCK):
        sums += tl.exp(load_logits(source, x3, start + lanes, columns, scale) - top)
    total = tl.sum(sums, 0)
    total = tl.where(total == 0.0, 1.0, total)  # a row of only -inf is zero

    for start in range(0, columns, BLOCK):
        at = start + lanes
        weights = tl.exp(load_logits(source, x3, at, columns, scale) - top) / total
        tl.store(target + at * out3, weights.to(out.dtype.element_ty), mask=at < columns)


# Triton's exp and division are the hardware's approximate ones, which may flush subnormals.
@backend.kernel(
    "softmax",
    dtypes=["f32", "f16", "bf16"],
    precision=kg.Precision(math="fast", flush_to_zero=True),
)
def softmax(x: torch.Tensor, *, scale: float, out: torch.Tensor) -> None:
    x, out = (each[(None,) * (4 - each.ndim)] for each in (x, out))
    batch, heads, rows, columns = x.shape
    # All rows go on the grid's first axis, since the other two end at 65535.
    softmax_rows[(batch * heads * rows,)](
        x, *x.stride(), out, *out.stride(), heads, rows, columns, scale,
        BLOCK=1024,
        # Fused, `x * scale - top` is not zero at a huge maximum, and its exp overflows.
        enable_fp_fusion=False,
    )  # fmt: skip
