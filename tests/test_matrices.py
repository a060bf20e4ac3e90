"""What the bundled matrices must reach, whichever dtype a kernel lists."""

import pytest

from kernelgauge import draw, registry
from kernelgauge.references.formats import dtype_name

OPS = registry.modules_of(registry.SUITES)


@pytest.mark.parametrize("name", OPS)
def test_no_matrix_is_without_a_valid_case(name):
    op = registry.op(name)
    matrices = (*op.quick, *op.full, *op.huge)
    assert [each.why for each in matrices if next(each.cases(op.case), None) is None] == []


@pytest.mark.parametrize("name", [op for op in OPS if hasattr(registry.op(op).case, "dtype")])
def test_each_main_operand_is_strided_and_misaligned_in_each_dtype(name):
    op, present, strided, misaligned = registry.op(name), set(), set(), set()
    for case in (case for case in op.cases("quick") if case.elements() < 1 << 18):
        for operand, tensor in op.call(case, 0).tensors(*(op.main or op.operands)):
            view, key = tensor.view(), (operand.partition("[")[0], dtype_name(tensor.values.dtype))
            if key[1] == case.dtype in draw.FLOAT_DTYPES and len(view.shape) > 1:
                present.add(key)
                if view.shape[-1] > 1 and view.strides[-1] > 1:
                    strided.add(key)
                if view.shape[-1] % 8 == 0 and view.offset % 4:
                    misaligned.add(key)
    assert present == strided == misaligned
