from pathlib import Path

import pytest

import kernelgauge as kg
from kernelgauge.cuda import compiler
from kernelgauge.cuda.source import Source, cache_folder
from tests.cuda.test_module import MODULE
from tests.cuda_emulator.runtime import Emulator
from tests.requirements import require

FILL = '#include "value.cuh"\n__global__ void fill(float* out) { *out = VALUE; }\n'


@pytest.fixture(autouse=True)
def nvrtc():
    try:
        compiler.version()
    except kg.Unavailable as error:
        require(False, str(error))


def test_nvrtc_and_the_emulator_describe_parameters_alike(emulator):
    binary = compiler.compile_kernel(MODULE.source, "echo", 90)
    assert binary.cubin.startswith(b"\x7fELF")
    assert Emulator().load(MODULE.source, "echo").signature in binary.signature


def test_an_error_gives_the_users_file_and_line(module_of):
    source = module_of("__global__ void broken() {\n  missing();\n}\n").source
    with pytest.raises(kg.CompileError, match=r'kernel\.cu\(4\): error: identifier "missing"'):
        compiler.compile_kernel(source, "broken", 80)


def test_an_unknown_kernel_and_a_missing_file_are_named(module_of):
    with pytest.raises(kg.CompileError, match='"absent" is undefined'):
        compiler.compile_kernel(module_of("").source, "absent", 80)
    with pytest.raises(kg.CompileError, match=r"cannot read nowhere\.cu"):
        compiler.compile_kernel(Source(Path("nowhere.cu")), "absent", 80)


def test_cudas_own_headers_are_found(module_of):
    text = '#include <cuda_fp16.h>\nextern "C" __global__ void one(__half* x) { *x = 1.0f; }\n'
    assert compiler.compile_kernel(module_of(text).source, "one", 75).symbol == "one"


def test_the_cache_follows_nested_headers_and_survives_damage(module_of, tmp_path, monkeypatch):
    def compiled(value):
        (tmp_path / "inner.cuh").write_text(f"#define VALUE {value}\n")
        return compiler.compile_kernel(module_of(FILL).source, "fill", 80)

    (tmp_path / "value.cuh").write_text('#include "inner.cuh"\n')
    first = compiled(1)
    (entry,) = cache_folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert compiled(1) == first
    assert compiled(2) != first
    monkeypatch.delattr(compiler, "_compile")
    assert compiled(1) == first


def test_a_cache_that_cannot_be_written_is_no_error(module_of, tmp_path):
    source = module_of("__global__ void nothing() {}").source
    (tmp_path / "cache").write_text("a file, not a folder")
    assert compiler.compile_kernel(source, "nothing", 80).cubin
