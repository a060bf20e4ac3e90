import ctypes.util
import sys

import pytest

import kernelgauge as kg
from kernelgauge.backends.ggml import library
from kernelgauge.backends.ggml.device import DEVICE_VARIABLE, THREADS_VARIABLE, open_device


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine without libggml."""
    for name in (library.VARIABLE, "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "python"))
    monkeypatch.setattr(ctypes.util, "find_library", lambda name: None)


def made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o755)
    return path


@pytest.mark.parametrize("named", ["lib/libggml.so", "lib", "."])
def test_the_variable_names_the_file_its_folder_or_a_prefix(bare, tmp_path, monkeypatch, named):
    file = made(tmp_path / "lib/libggml.so")
    monkeypatch.setenv(library.VARIABLE, str(tmp_path / named))
    assert library.locate() == str(file)


def test_an_installed_llama_cpp_is_found_by_its_program(bare, tmp_path):
    with pytest.raises(kg.Unavailable, match="not found: set KERNELGAUGE_GGML"):
        library.locate()
    made(tmp_path / "bin/llama-cli")
    assert str(made(tmp_path / "lib/libggml.so")) == library.locate()


def test_a_wrong_variable_never_falls_back_to_another_library(bare, tmp_path, monkeypatch):
    made(tmp_path / "python/lib/libggml.so")
    monkeypatch.setenv(library.VARIABLE, str(tmp_path / "absent"))
    with pytest.raises(kg.Unavailable, match=r"no libggml at .*absent"):
        library.locate()


def test_a_file_that_is_no_library_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv(library.VARIABLE, str(made(tmp_path / "libggml.so")))
    with pytest.raises(kg.Unavailable, match=r"libggml\.so is not a usable libggml"):
        library.library.__wrapped__()


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        (DEVICE_VARIABLE, "Abacus", "no device 'Abacus'.*one of.*CPU"),
        (THREADS_VARIABLE, "0", "from 1 to 512, not '0'"),
        (THREADS_VARIABLE, "many", "from 1 to 512, not 'many'"),
    ],
)
def test_a_bad_choice_of_device_says_what_is_allowed(ggml, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(kg.Unavailable, match=message):
        open_device.__wrapped__()
