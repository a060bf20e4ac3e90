"""The block and FP4 formats, against the gguf package, PyTorch and published test vectors."""

import gguf
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge.references import blocks, fp4
from kernelgauge.references.formats import BLOCK_FORMATS

quick = settings(max_examples=15, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**32)
GGUF_ENCODES = ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "mxfp4")


def gguf_type(name):
    return gguf.GGMLQuantizationType[name.upper()]


def test_every_block_format_is_defined_with_ggufs_sizes():
    sizes = {name: (each.size, each.bytes) for name, each in blocks.FORMATS.items()}
    assert sizes == {name: gguf.GGML_QUANT_SIZES[gguf_type(name)] for name in BLOCK_FORMATS}


@pytest.mark.parametrize("name", GGUF_ENCODES)
@quick
@given(seed=seeds, exponent=st.integers(-30, 8), coarse=st.booleans())
def test_encoding_gives_ggufs_bytes(name, seed, exponent, coarse):
    values = np.random.default_rng(seed).standard_normal((3, 128)) * 4
    values = ((np.rint(values * 2) / 2 if coarse else values) * 2.0**exponent).astype(np.float32)
    values[1, 32:64] = 0
    wanted = gguf.quants.quantize(values, gguf_type(name))
    np.testing.assert_array_equal(blocks.encode(values, name), wanted)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
@quick
@given(seed=seeds)
def test_any_bytes_decode_as_in_gguf_and_pack_again(name, seed):
    layout = blocks.FORMATS[name]
    data = np.random.default_rng(seed).integers(0, 256, (2, 3, 2, layout.bytes), np.uint8)
    # Finite scales, which for nvfp4 have no sign.
    data[..., :4] &= 0x7B if name == "nvfp4" else 0xFB
    data = data.reshape(2, 3, -1)
    with np.errstate(over="ignore"):
        values = blocks.decode(data, name).astype(np.float32)
    np.testing.assert_array_equal(values, gguf.quants.dequantize(data, gguf_type(name)))
    np.testing.assert_array_equal(blocks.pack(blocks.unpack(data, name), name), data)


@pytest.mark.parametrize("name", BLOCK_FORMATS)
@quick
@given(seed=seeds)
def test_a_round_trip_errs_by_no_more_than_the_widest_gap(name, seed):
    values = np.random.default_rng(seed).standard_normal((2, 128))
    data = blocks.encode(values, name)
    error = blocks.runs_of(blocks.decode(data, name) - values, name)
    gap = np.diff(np.sort(blocks.FORMATS[name].levels)).max()
    assert (np.abs(error) <= 1.01 * gap * np.abs(blocks.unpack(data, name).scale)).all()


@pytest.mark.parametrize("name", BLOCK_FORMATS)
@pytest.mark.parametrize("shape", [(0, 64), (3, 0)])
def test_empty_arrays_keep_their_shape(name, shape):
    assert blocks.decode(blocks.encode(np.zeros(shape), name), name).shape == shape


def test_a_partial_block_is_refused():
    with pytest.raises(ValueError, match=r"33 values of q4_0 .* blocks of 32"):
        blocks.encode(np.zeros(33), "q4_0")
    with pytest.raises(ValueError, match=r"35 bytes of q8_0 .* blocks of 34"):
        blocks.decode(np.zeros(35, np.uint8), "q8_0")


def test_fp4_pairs_have_the_first_element_in_the_low_nibble():
    data = fp4.pack_pairs(np.arange(16, dtype=np.uint8)[None])
    assert data.tobytes().hex() == "1032547698badcfe"
    sizes = [0, 1, 2, 3, 4, 6, 8, 12]
    two = np.array([[0x40]], np.uint8)
    assert fp4.decode(data, two, "nvfp4").tolist() == [sizes + [-size for size in sizes]]


@pytest.mark.parametrize(
    ("name", "dtype"), [("nvfp4", torch.float8_e4m3fn), ("mxfp4", torch.float8_e8m0fnu)]
)
def test_every_scale_code_has_pytorchs_value(name, dtype):
    codes = np.arange(256, dtype=np.uint8)
    wanted = torch.from_numpy(codes).view(dtype).double().numpy()
    np.testing.assert_array_equal(fp4.scale_values(codes, name), wanted)


@quick
@given(rows=st.integers(1, 300), columns=st.integers(1, 19), seed=seeds)
def test_the_swizzle_is_tiles_of_128_by_4_with_interleaved_rows(rows, columns, seed):
    scales = np.random.default_rng(seed).integers(0, 255, (rows, columns), np.uint8)
    padded = np.pad(scales, [(0, -rows % 128), (0, -columns % 4)], constant_values=255)
    tiles = padded.reshape(-1, 4, 32, padded.shape[1] // 4, 4).transpose(0, 3, 2, 1, 4)
    np.testing.assert_array_equal(fp4.swizzle(scales, 255), tiles.ravel())
