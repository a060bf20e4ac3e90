"""The quantized ops' references, against the gguf package and PyTorch in float64."""

import gguf
import numpy as np
import pytest
import torch

from kernelgauge import DTYPES, Precision, registry
from kernelgauge.references import blocks, fp4
from kernelgauge.references.dequantize import dequantize
from kernelgauge.references.formats import BLOCK_FORMATS
from kernelgauge.references.matmul_fp4 import matmul_fp4
from kernelgauge.references.matmul_fp8 import matmul_fp8
from kernelgauge.references.matmul_moe import matmul_moe
from kernelgauge.references.matmul_quant import matmul_quant
from kernelgauge.references.quantize import quantize
from kernelgauge.suites.quantize import DATA, Quantize
from kernelgauge.verdict import judge
from tests.references.test_blocks import GGUF_ENCODES, gguf_type


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def by_gguf(data, name):
    return torch.from_numpy(gguf.quants.dequantize(data, gguf_type(name))).double()


def accepts(x, name, data):
    with np.errstate(all="ignore"):
        return judge("out", data, quantize(x, format=name), Precision()).ratio <= 1


@pytest.mark.parametrize("name", GGUF_ENCODES)
@pytest.mark.parametrize("data", DATA)
def test_ggufs_bytes_are_a_right_quantization(name, data):
    x = registry.op("quantize").call(Quantize(format=name, data=data, rows=40), 0).values()["x"]
    assert accepts(x, name, gguf.quants.quantize(x, gguf_type(name)))


@pytest.mark.parametrize("name", GGUF_ENCODES[:5])
def test_no_other_bytes_are_right_where_ggml_has_one_encoding(name, rng):
    x = rng.standard_normal((1, 32)).astype(np.float32)
    data = blocks.encode(x, name)
    for bit in range(8 * data.size):
        flipped = data.copy()
        flipped[0, bit // 8] ^= 1 << bit % 8
        assert not accepts(x, name, flipped), bit


@pytest.mark.parametrize(("scale", "right"), [(0.5, False), (1, True), (2, True), (4, False)])
def test_mxfp4_may_clip_a_peak_of_seven_or_round_its_scale_up(scale, right):
    x = np.linspace(-3, 7, 32, dtype=np.float32)[None]
    fields = blocks.Fields(fp4.nearest_codes(x / scale), np.full((1, 1), scale), np.zeros((1, 1)))
    assert accepts(x, "mxfp4", blocks.pack(fields, "mxfp4")[None]) == right


@pytest.mark.parametrize("name", ["iq4_nl", "mxfp4", "nvfp4"])
def test_a_reconstruction_with_its_largest_value_one_level_off_is_wrong(name, rng):
    x = rng.uniform(-1, 1, (1, 64)).astype(np.float32)
    x[0, 0] = 1.4
    fields = blocks.unpack(blocks.encode(x, name), name)
    assert accepts(x, name, blocks.pack(fields, name))
    fields.codes[0, 0, 0] ^= 1
    assert not accepts(x, name, blocks.pack(fields, name))


def test_only_a_kernel_that_flushes_may_lose_the_smallest_mxfp4_scale():
    expected = dequantize(np.array([[0] + [0x77] * 16], np.uint8), format="mxfp4")
    zeros = np.zeros((1, 32))
    assert (expected.value == 6 * 2.0**-127).all()
    assert judge("out", zeros, expected, Precision()).ratio > 1
    assert judge("out", zeros, expected, Precision(flush_to_zero=True)).ratio <= 1


@pytest.mark.parametrize("name", BLOCK_FORMATS)
def test_matmul_quant_groups_heads(name, rng):
    a = blocks.encode(rng.standard_normal((2, 5, 128)), name)
    b = rng.standard_normal((6, 128, 3)).astype(np.float32)
    wanted = by_gguf(a, name).repeat_interleave(3, 0) @ torch.from_numpy(b).double()
    np.testing.assert_allclose(
        matmul_quant(a, b, format=name, grouped=True).value, wanted, atol=1e-5
    )


@pytest.mark.parametrize("inputs_each", [1, 3])
def test_matmul_moe_is_each_tokens_own_experts(inputs_each, rng):
    a = blocks.encode(rng.standard_normal((6, 5, 64)), "q8_0")
    b = rng.standard_normal((7, inputs_each, 64)).astype(np.float32)
    ids = rng.random((7, 6)).argsort(1)[:, :3].astype(np.int32)
    wanted = by_gguf(a, "q8_0")[ids] @ torch.from_numpy(b).double()[..., None]
    np.testing.assert_allclose(
        matmul_moe(a, b, ids, format="q8_0").value, wanted[..., 0], atol=1e-12
    )


def test_matmul_fp8_scales_each_block_of_128(rng):
    a = rng.standard_normal((3, 300)).astype(DTYPES["e4m3"])
    b = rng.standard_normal((300, 130)).astype(DTYPES["e5m2"])
    a_scale, b_scale = rng.random((3, 3), np.float32), rng.random((3, 2), np.float32)
    left, right = (torch.from_numpy(each.astype(np.float64)) for each in (a, b))
    wanted = sum(
        (left[:, at : at + 128] @ right[at : at + 128]).numpy()
        * a_scale[:, [at // 128]]
        * b_scale[at // 128, [0] * 128 + [1] * 2]
        for at in (0, 128, 256)
    )
    got = matmul_fp8(a, b, a_scale, b_scale, out_dtype="e4m3", out_scale=40.0).value
    assert np.abs(40 * wanted).max() > 448
    np.testing.assert_allclose(got, np.clip(40 * wanted, -448, 448), atol=1e-10)


@pytest.mark.parametrize("name", fp4.RUN)
@pytest.mark.parametrize("swizzled", [False, True])
def test_matmul_fp4_agrees_with_the_same_values_in_gguf_blocks(name, swizzled, rng):
    stored = [blocks.encode(rng.standard_normal((rows, 192)), name) for rows in (3, 130)]
    fields = [blocks.unpack(each, name) for each in stored]
    pairs = [fp4.pack_pairs(blocks.rows_of(each.codes)) for each in fields]
    scales = [fp4.scale_codes(each.scale[..., 0], name) for each in fields]
    scales = [fp4.swizzle(each, 0xFF) if swizzled else each for each in scales]
    got = matmul_fp4(*pairs, *scales, format=name, alpha=0.3, out_dtype="f32", swizzled=swizzled)
    wanted = 0.3 * by_gguf(stored[0], name) @ by_gguf(stored[1], name).T
    np.testing.assert_allclose(got.value, wanted, atol=1e-12)
