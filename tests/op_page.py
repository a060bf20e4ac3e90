"""Writes docs/ops.md from the ops' declarations. A test checks that the page is current."""

import inspect
import re
from pathlib import Path

from kernelgauge import registry

PAGE = Path(__file__).parents[1] / "docs" / "ops.md"

INTRODUCTION = """\
# Ops

`nox -s docs` writes this page from the ops' declarations. Shapes are in NumPy order. A kernel
takes the operands by position and names the options that it supports. Options without a default
are present in every case. A result has the first operand's dtype unless the op says otherwise.

`dtypes` lists what an op's main operands may be. The axes are those of its case ids, and
`kernelgauge list --op NAME --cases` prints the ids.
"""


def page():
    ops = [registry.op(name) for name in registry.modules_of(registry.SUITES)]
    index = ", ".join(f"[`{op.name}`](#{op.name})" for op in ops)
    return "\n".join([INTRODUCTION, f"{index}\n", *map(_section, ops)])


def _section(op):
    meaning = re.sub(r"(?<=\S)\n(?=[^\s-])", " ", inspect.getdoc(op.reference))
    main = ", ".join(f"`{name}`" for name in op.main or op.operands) or "none"
    axes = ", ".join(f"`{axis}`" for axis in op.axis_values("quick"))
    return (
        f"## {op.name}\n\n```text\n{op.signature}\n```\n\n{meaning}\n\n"
        f"Main operands: {main}. Axes: {axes}.\n"
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
