"""A plug-in for sanitize.py: one sound kernel, and two whose faults change no result."""

from pathlib import Path

import kernelgauge as kg
from kernelgauge import cuda

MODULE = cuda.Module(Path(__file__).with_suffix(".cu"))


def add(name, fault):
    @kg.Backend(name, arrays="cupy").kernel("rowsum", dtypes=["f32"])
    def rowsum(x, *, out):
        MODULE.launch("rowsum", out.size, 64, x, out, x.shape[-1], fault)


for fault, name in enumerate(("sound", "overreads", "races")):
    add(name, fault)
