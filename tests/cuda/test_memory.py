"""The `Memory` of PyTorch and CuPy, on each device that is here. CI has only the CPU."""

import importlib

import numpy as np
import pytest

import kernelgauge as kg

DATA = (np.arange(1024) % 101).astype(np.uint8)


def open_memory(arrays, device):
    return importlib.import_module(f"kernelgauge.backends.{arrays}.memory").open_memory(device)


@pytest.fixture(params=["torch cpu", "torch cuda", "cupy cuda"])
def memory(request):
    try:
        return open_memory(*request.param.split())
    except kg.Unavailable as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("guard_page", [False, True])
def test_views_see_what_was_written(memory, guard_page):
    buffer = memory.allocate(DATA.size, guard_page=guard_page)
    with memory.written_late([kg.Region(buffer, 0, DATA)]):
        pass
    back = np.empty(32, np.uint8)
    memory.read([kg.Region(buffer, 16, back)])
    assert back.tolist() == DATA[16:48].tolist()
    layouts = [((3, 1, 5), (1, 777, 6), 3), ((2, 4), (0, 1), 1), ((), (), 1), ((0, 3), (3, 1), 0)]
    for dtype in kg.DTYPES.keys() - {"bool"}:
        for layout in layouts:
            view = kg.View(dtype, *layout)
            got, expected = memory.to_host(memory.view(buffer, view)), view.over(DATA)
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
            assert got.tobytes() == expected.tobytes()


def test_another_librarys_array_is_refused(memory):
    with pytest.raises(TypeError, match="not ndarray"):
        memory.to_host(DATA)


@pytest.mark.parametrize("arrays", ["torch", "cupy"])
@pytest.mark.parametrize("device", ["cuda:99", "tpu"])
def test_an_absent_device_is_unavailable(arrays, device):
    with pytest.raises(kg.Unavailable, match=r"GPU|cuda:N|pip install"):
        open_memory(arrays, device)
