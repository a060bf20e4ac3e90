"""Plain pytest: the bundled suites in the checkout, and checks in a user's own suite."""

import shlex
from itertools import groupby

from tests.harness.commands import PYTEST, ROOT, execute

OWN_SUITE = r"""
import pytest
import kernelgauge as kg

mine = kg.Backend("mine")

@mine.kernel("softmax", dtypes=["f32"])
def softmax(x, *, scale):
    raise ValueError("\x1b[2J")

test_mine = kg.checks(mine)

@pytest.mark.parametrize("n", [1, 2])
def test_other(n): ...
"""


def test_one_suite_file_with_one_case(tmp_path):
    selectors = ("suites/softmax.py", "-k", "softmax[cols:77]", "--kg-backend", "numpy")
    ran = execute(tmp_path, *PYTEST, *selectors, f"--kg-out={tmp_path}/out", cwd=ROOT)
    assert ran.status == 0, ran.stdout
    assert ran.verdicts().keys() == {("softmax[cols:77]", "numpy")}
    assert "1 passed" in ran.stdout


def test_the_suites_folder_has_an_item_for_each_case_and_backend(tmp_path):
    selectors = ("suites/", "--kg-backend=numpy", "--kg-op=rope", "--kg-op=softmax")
    ran = execute(tmp_path, *PYTEST, *selectors, "--collect-only", cwd=ROOT)
    items = [line.split("::") for line in ran.stdout.splitlines() if "::" in line]
    assert [file for file, _ in groupby(file for file, _ in items)] == [
        "suites/rope.py",
        "suites/softmax.py",
    ]
    assert len({name for _, name in items}) == len(items) > 200


def test_checks_in_a_user_s_suite_rerun_and_leave_the_other_tests_alone(tmp_path):
    (tmp_path / "test_own.py").write_text(OWN_SUITE)
    keyword = "test_other[2] or softmax[cols:5]"
    ran = execute(tmp_path, *PYTEST, "-k", keyword, "--kg-seed=3", "--kg-out=out")
    assert "1 failed, 1 passed" in ran.stdout
    assert "\x1b" not in ran.stdout
    rerun = shlex.split(ran.checks()["softmax[cols:5]", "mine"]["rerun"])
    assert "--kg-seed=3" in rerun
    assert "1 failed, 2 deselected" in execute(tmp_path, *rerun).stdout
