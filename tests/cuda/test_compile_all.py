"""The parts of the compile check that could let a broken kernel through."""

from pathlib import Path

from kernelgauge.cuda.source import Source
from tests.cuda.compile_all import Instance, covering, never_launched

SOURCE = Source(Path("kernel.cu"))


def test_the_cover_has_each_dtype_on_each_gpu_and_every_other_argument_somewhere():
    instances = [
        Instance(SOURCE, f"f<kg::{dtype}, {width}>", capability)
        for dtype in ("f16", "bf16")
        for width in range(1, 6)
        for capability in (75, 90)
    ]
    chosen = covering(instances)
    assert len(chosen) == 5
    assert len({(each.name.split(",")[0], each.capability) for each in chosen}) == 4
    assert len({each.name.split(",")[1] for each in chosen}) == 5


def test_a_kernel_that_would_not_be_compiled_is_reported(tmp_path):
    (tmp_path / "other.cu").write_text("__global__ void unused() {}")
    (tmp_path / "kernel.cu").write_text(
        "template <class T>\n__global__ void used(T x) {}\n"
        "__global__ void beside() {}\n"
        "template <class T>\n__global__ void __launch_bounds__(size<T>(1), 2)\n forgotten() {}\n"
    )
    launched = [Instance(Source(tmp_path / "kernel.cu"), "used<int>", 90)]
    assert never_launched(tmp_path, launched) == [
        "kernel.cu: no quick-tier case launches forgotten",
        "other.cu: no quick-tier case launches unused",
    ]
