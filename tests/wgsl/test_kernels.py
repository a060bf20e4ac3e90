"""The variants that a CPU adapter does not choose by itself: a GPU's sizes, and portable mode.

The suites cover the rest.
"""

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import wgsl
from kernelgauge.backends.wgpu import PRECISION
from kernelgauge.backends.wgpu.attention import attention
from kernelgauge.backends.wgpu.matmul import matmul
from kernelgauge.backends.wgpu.rope import rope
from kernelgauge.backends.wgpu.softmax import softmax
from kernelgauge.references import attention as attention_reference
from kernelgauge.references import matmul as matmul_reference
from kernelgauge.references import rope as rope_reference
from kernelgauge.references import softmax as softmax_reference

GPU, PORTABLE = "gpu", "portable gpu"


def normal(shape, dtype="f16"):
    return np.random.default_rng(shape).normal(size=shape).astype(kg.DTYPES[dtype])


def transposed(shape):
    return normal((*shape[:-2], shape[-1], shape[-2])).swapaxes(-1, -2)


def upload(value):
    if not isinstance(value, np.ndarray):
        return value
    if value.flags.c_contiguous:
        return wgsl.from_numpy(value)
    return wgsl.from_numpy(value.swapaxes(-1, -2)).transposed()


def check(kernel, reference, *operands, **options):
    with np.errstate(all="ignore"):
        expected = reference(*operands, **options)
        wanted = list(expected.values()) if isinstance(expected, dict) else [expected]
        outputs = tuple(wgsl.empty(item.value.shape, item.dtype) for item in wanted)
        kernel(
            *map(upload, operands),
            **{name: upload(value) for name, value in options.items()},
            out=outputs if len(outputs) > 1 else outputs[0],
        )
        for item, output in zip(wanted, outputs, strict=True):
            got = wgsl.to_numpy(output).astype(np.float64)
            assert ((got == item.value) | (abs(got - item.value) <= item.bound(PRECISION))).all()


@pytest.mark.parametrize(
    ("device", "shape"),
    [(GPU, (37, 40)), (GPU, (3, 9000)), (GPU, (2, 40001)), (PORTABLE, (3, 9000))],
    indirect=["device"],
)
def test_softmax(device, shape):
    check(softmax, softmax_reference.softmax, normal(shape), scale=0.7, mask=normal(shape[-1:]))


@pytest.mark.parametrize("device", [GPU], indirect=True)
@pytest.mark.parametrize("interleaved", [False, True])
def test_rope_shares_tables_among_heads(device, interleaved):
    cos, sin = normal((2, 150, 16), "f32")
    check(rope, rope_reference.rope, normal((2, 7, 150, 48)), cos, sin, interleaved=interleaved)


@pytest.mark.parametrize(
    ("device", "a", "b"),
    [
        (GPU, normal((259, 1032)), normal((1032, 7))),
        (GPU, normal((2, 2, 5, 20000)), normal((2, 1, 20000, 1))),
        (PORTABLE, transposed((72, 1001)), transposed((1001, 3))),
        (PORTABLE, normal((261, 40)), transposed((40, 260))),
        (GPU, transposed((2, 68, 1100)), normal((1100, 36))),
        ("", transposed((9, 65535)), normal((65535, 3))),
        (GPU, normal((2, 3, 520)), normal((520, 264))),
        (GPU, normal((21, 520)), transposed((520, 11))),
    ],
    ids=[
        "packed vectors",
        "split vectors",
        "across rows",
        "large tile",
        "split tile",
        "loop limit",
        "few rows",
        "two rounds of vectors",
    ],
    indirect=["device"],
)
def test_matmul(device, a, b):
    check(matmul, matmul_reference.matmul, a, b)


@pytest.mark.parametrize(
    ("device", "heads", "queries", "keys", "sizes", "options"),
    [
        (GPU, 14, 1, 700, (128, 128), {"sinks": normal((14,), "f32"), "softcap": 3.0}),
        (GPU, 6, 150, 140, (40, 72), {"causal": True, "window": 133}),
        (PORTABLE, 4, 3, 200, (576, 512), {"alibi": normal((4,), "f32") / 64}),
    ],
    ids=["decode", "prefill", "latent"],
    indirect=["device"],
)
def test_attention(device, heads, queries, keys, sizes, options):
    q = normal((2, heads, queries, sizes[0]))
    k, v = normal((2, 2, keys, sizes[0])), -normal((2, 2, keys, sizes[1]))
    check(attention, attention_reference.attention, q, k, v, scale=0.1, return_lse=True, **options)


def test_attention_ignores_what_was_left_in_workgroup_memory(device):
    stale = wgsl.from_numpy(np.full((1, 64, 1, 47), np.nan, np.float16))
    attention(stale, stale, stale, scale=1.0, out=wgsl.empty(stale.shape, "f16"))
    q, kv = normal((1, 64, 1, 41)), normal((1, 64, 3, 41))
    check(attention, attention_reference.attention, q, kv, kv, scale=0.1)


@pytest.mark.parametrize("device", [PORTABLE], indirect=True)
def test_a_head_too_large_for_workgroup_memory_is_unsupported(device):
    x = wgsl.empty((1, 1, 1, 2048))
    with pytest.raises(kg.Unsupported, match="head size 2048"):
        attention(x, x, x, scale=1.0, out=wgsl.empty(x.shape))
