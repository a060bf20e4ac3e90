from dataclasses import replace

import numpy as np
import pytest

import kernelgauge as kg
from kernelgauge import wgsl

NARROW = ["f16", "bf16", "e4m3", "e5m2"]
F16_BOTH_WAYS = [("portable", "f16"), *(("", dtype) for dtype in NARROW)]

COPY = """
fn main(group: u32, thread: u32) {
    let pieces = ceil_div(x.shape.w, WIDTH);
    let row = (group * THREADS + thread) / pieces;
    let column = (group * THREADS + thread) % pieces * WIDTH;
    if row < x.shape.z {
#if WIDTH == 1
        let index = vec4u(0u, 0u, row, column);
        store_out(at_out(index), load_x(at_x(index)));
#else
        store${WIDTH}_out(row_out(row), column, load${WIDTH}_x(row_x(row), column));
#endif
    }
}
"""


def copy(shader, x, out, width):
    shader.dispatch(x.size // 64 + 1, threads=64, constants={"WIDTH": width}, x=x, out=out)


def converted(shader, values, dtype):
    out = wgsl.empty(values.shape, dtype)
    copy(shader(COPY), wgsl.from_numpy(values), out, 8)
    return wgsl.to_numpy(out)


def every_code(dtype):
    size = kg.DTYPES[dtype].itemsize
    return np.arange(256**size).astype(f"u{size}").view(kg.DTYPES[dtype])


def assert_same_values(got, expected):
    with np.errstate(invalid="ignore"):
        nan = np.isnan(expected)
        assert np.array_equal(np.isnan(got), nan)
    assert got[~nan].tobytes() == expected[~nan].tobytes()


@pytest.mark.parametrize(("device", "dtype"), F16_BOTH_WAYS, indirect=["device"])
def test_every_code_decodes_exactly(shader, dtype):
    codes = every_code(dtype)
    assert_same_values(converted(shader, codes, "f32"), codes.astype(np.float32))


@pytest.mark.parametrize(("device", "dtype"), F16_BOTH_WAYS, indirect=["device"])
def test_stores_round_to_nearest_even_around_every_tie(shader, dtype):
    with np.errstate(all="ignore"):
        exact = np.unique(every_code(dtype).astype(np.float64))
        exact = exact[np.isfinite(exact)]
        past = 2 * exact[-1] - exact[-2]
        ties = np.convolve([-past, *exact, past], [0.5, 0.5], "valid").astype(np.float32)
        anything = np.random.default_rng(0).integers(2**32, size=4096, dtype="u4").view("f4")
        special = np.array([np.inf, -np.inf, np.nan, -0.0], np.float32)
        near = [np.nextafter(ties, limit) for limit in special[:2]]
        values = np.concatenate([ties, *near, special, anything])
        values = values[: len(values) // 8 * 8]
        expected = values.astype(kg.DTYPES[dtype])
    assert_same_values(converted(shader, values, dtype), expected)


@pytest.mark.parametrize("device", ["", "gpu"], indirect=True)
@pytest.mark.parametrize(
    ("dtype", "width"), [("f32", 8), ("bf16", 1), ("bf16", 4), ("u8", 16), ("i32", 1), ("bool", 4)]
)
def test_a_store_changes_its_view_and_no_other_byte(shader, dtype, width):
    program, rng = shader(COPY), np.random.default_rng(1)
    for _ in range(25):
        unit = int(rng.choice([1, 16]))
        rows, columns = int(rng.integers(1, 5)), unit * int(rng.integers(1, 21))
        hosts, views = [], []
        for _ in ("x", "out"):
            host = rng.integers(0, 2 if dtype == "bool" else 100, 4096).astype(kg.DTYPES[dtype])
            step = int(rng.choice([1, 1, 1, 2]))
            gap, offset = (unit * rng.integers(0, 20, 2)).tolist()
            strides = (columns * step + gap, step)
            buffer = wgsl.from_numpy(host).buffer
            hosts.append((host, offset + np.tensordot(strides, np.indices((rows, columns)), 1)))
            views.append(wgsl.Array(buffer, dtype, (rows, columns), strides, offset))
        copy(program, *views, width)
        (source, read), (target, written) = hosts
        target[written] = source[read]
        whole = replace(views[1], shape=(4096,), strides=(1,), offset=0)
        assert wgsl.to_numpy(whole).tobytes() == target.tobytes()


def test_one_variant_decodes_any_dtype(shader):
    program = shader(COPY)
    samples = [every_code(dtype) for dtype in (*NARROW, "u8")]
    for values in (*samples, np.array([True, False, True]), np.array([1e-3, -np.inf], np.float32)):
        x, out = wgsl.from_numpy(values), wgsl.empty(values.shape)
        program.dispatch(x.size // 256 + 1, constants={"WIDTH": 1}, any_dtype=["x"], x=x, out=out)
        assert_same_values(wgsl.to_numpy(out), values.astype(np.float32))
    with pytest.raises(ValueError, match="allows only load_x"):
        program.dispatch(1, constants={"WIDTH": 4}, any_dtype=["x"], x=x, out=out)


@pytest.mark.parametrize("columns", [16, 13])
def test_out_may_be_an_operand(shader, columns):
    values = np.arange(columns, dtype=np.float16)
    x = wgsl.from_numpy(values)
    shader("""fn main(group: u32, thread: u32) {
        store4_out(out.offset, 4u * thread, 2.0 * load4_x(x.offset, 4u * thread));
    }""").dispatch(1, threads=8, x=x, out=x)
    assert wgsl.to_numpy(x).tolist() == (2 * values).tolist()
