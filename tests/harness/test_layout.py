import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge.backends.numpy.memory import HostMemory
from kernelgauge.guards import Guarded, Poison
from kernelgauge.layout import FAR_LAYOUTS, lay_out

shapes = st.lists(st.integers(0, 5) | st.sampled_from([1, 16, 17]), max_size=4).map(tuple)


def offsets(view):
    grids = np.indices(view.shape, sparse=True)
    return np.ravel(view.offset + sum(g * s for g, s in zip(grids, view.strides, strict=True)))


@given(shapes)
def test_no_two_elements_of_an_output_share_memory(shape):
    for layout in (*kg.OUTPUT_LAYOUTS, *FAR_LAYOUTS):
        view = lay_out(shape, "f32", layout)
        places = offsets(view)
        assert len(np.unique(places)) == math.prod(shape)
        if places.size:
            assert (places.min(), places.max()) == (view.offset, view.offset + view.span - 1)


@given(shapes.filter(lambda shape: math.prod(shape) > 1))
def test_far_layouts_reach_past_their_power_of_two(shape):
    for layout, reach in FAR_LAYOUTS.items():
        assert offsets(lay_out(shape, "f16", layout)).max() >= reach


@given(shapes, st.sampled_from(kg.LAYOUTS), st.sampled_from(sorted(kg.DTYPES)), st.booleans())
def test_a_guarded_array_holds_its_values_in_any_layout(shape, layout, dtype, guard_page):
    values = (np.arange(math.prod(shape)) % 13).reshape(shape).astype(kg.DTYPES[dtype])
    tensor, memory = kg.Tensor(values, layout), HostMemory()
    guarded = Guarded(memory, tensor, guard_page=guard_page)
    memory.write(guarded.regions(Poison.NAN))
    assert guarded.array.tobytes() == tensor.values.tobytes()
    memory.read(blanks := guarded.blanks())
    inspection = guarded.inspect(blanks, writable=False)
    assert (inspection.stray, inspection.changed) == (None, None)
    assert inspection.values.tobytes() == tensor.values.tobytes()


def test_each_layout_has_the_strides_that_its_name_says():
    views = {layout: lay_out((2, 3, 1, 6), "f32", layout) for layout in kg.LAYOUTS}
    assert {layout: (view.strides, view.offset) for layout, view in views.items()} == {
        "contiguous": ((18, 6, 6, 1), 0),
        "permuted": ((18, 6, 18, 1), 0),
        "padded": ((96, 32, 32, 1), 0),
        "fused": ((54, 6, 54, 1), 18),
        "junk": ((18, 6, 7919, 1), 0),
        "transposed": ((18, 6, 1, 1), 0),
        "padodd": ((21, 7, 7, 1), 0),
        "step2": ((36, 12, 12, 2), 0),
        "offset1": ((18, 6, 6, 1), 1),
        "offset2": ((18, 6, 6, 1), 2),
        "offset3": ((18, 6, 6, 1), 3),
        "stride0": ((0, 6, 6, 1), 0),
    }
