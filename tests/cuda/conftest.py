import pytest

from kernelgauge import cuda
from tests.cuda_emulator import build
from tests.cuda_emulator.runtime import Emulator
from tests.requirements import require

PREAMBLE = "#include <kernelgauge/kernel.cuh>\nusing namespace kg;\n"


@pytest.fixture
def emulator():
    """Sends launches to the emulator. It has few multiprocessors, so small inputs fill it."""
    require(build.is_available(), build.HOW_TO_ENABLE)
    with cuda.use_runtime(Emulator(multiprocessors=4)):
        yield


@pytest.fixture
def module_of(tmp_path, monkeypatch):
    """Makes a module from source text. Its path is new, so it is kept out of the user's cache."""
    if build.is_available():
        build.load_machine()
    monkeypatch.setenv("KERNELGAUGE_CUDA_CACHE", str(tmp_path / "cache"))

    def make(text, **options):
        path = tmp_path / "kernel.cu"
        path.write_text(PREAMBLE + text)
        return cuda.Module(path, **options)

    return make
