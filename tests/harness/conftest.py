import signal
import sys
from itertools import count

import pytest

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.checker import Checker
from kernelgauge.cli import main
from kernelgauge.settings import Settings
from tests.harness.commands import ON_TOY, TOY, Ran, kernelgauge


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """Other tests go through every op and backend, and must not meet the ones made here."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before, modules = registry._unbundled(), set(sys.modules)
    yield
    for table in (registry._ops, registry._backends):
        for name, each in list(table.items()):
            if not each.source.is_bundled and id(each) not in before:
                del table[name]
    for name in set(sys.modules) - modules:
        if name.startswith("kernelgauge_plugin_"):
            del sys.modules[name]


@pytest.fixture
def toy():
    registry.load_plugin(str(TOY))
    return registry.op("toy")


@pytest.fixture
def check(toy):
    """Checks a function as a kernel, in this process, on the case with these axes."""
    numbers = count()

    def checked(function, axes="", *, op=toy, settings=None, **declared):
        backend = kg.Backend(f"specimen{next(numbers)}")
        backend.kernel(op.name, **declared)(function)
        with Checker(Settings(isolate=False, **settings or {})) as checker:
            return checker.check(op, op.parse(axes), backend.name)

    return checked


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """The command line in this process, which spares an interpreter's start."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def ran(*arguments):
        monkeypatch.setattr(sys, "argv", ["kernelgauge", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return Ran(leaving.value.code, *capfd.readouterr(), tmp_path)

    return ran


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory):
    """The toy's quick tier in one process: passes, a wrong value, a crash and an exception."""
    folder = tmp_path_factory.mktemp("toy")
    return kernelgauge(folder, "run", *ON_TOY, "-n0", "--seed=5", "--out=out", "--junitxml=j.xml")
