from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge.backends.ggml import graph
from kernelgauge.backends.ggml.device import open_device
from kernelgauge.layout import lay_out


def strided(shape, layout, first):
    """A view, and the buffer that it lies in, whose elements are all different."""
    view = lay_out(shape, "f32", layout)
    buffer = np.arange(first, first + view.offset + view.span + 1, dtype=np.float32)
    return view.over(buffer.view(np.uint8)), buffer


@pytest.mark.parametrize("is_host", [True, False])
@settings(max_examples=60)
@given(
    shape=st.lists(st.integers(1, 4), min_size=1, max_size=4).map(tuple),
    source=st.sampled_from(kg.LAYOUTS),
    target=st.sampled_from(kg.OUTPUT_LAYOUTS),
)
def test_ggml_sees_the_same_elements_as_numpy(ggml, is_host, shape, source, target):
    """A CPU that is said not to be the host gets its arrays by copy, as a GPU does."""
    x, _ = strided(shape, source, 1)
    (out, got), (wanted, expected) = (strided(shape, target, 10**6) for _ in range(2))
    wanted[...] = x
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(graph, "open_device", lambda: replace(open_device(), is_host=is_host))
        with graph.Graph() as built:
            built.copy(built.tensor(x), out)
    np.testing.assert_array_equal(got, expected)


def test_what_the_device_does_not_support_is_declined(ggml):
    with graph.Graph() as built:
        weights, vector = built.blank("q4_0", 32, 2), built.blank("f16", 32)
        with pytest.raises(kg.Unsupported, match="MUL_MAT of q4_0, f16 on CPU"):
            built.apply("mul_mat", weights, vector)
