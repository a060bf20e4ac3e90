"""The project's commands. `nox -l` lists them, and each passes on what follows `--`."""

import ctypes

import nox

nox.needs_version = ">=2025.2.9"
nox.options.sessions = ["lint", "tests"]
nox.options.reuse_existing_virtualenvs = True

# The release that CPU results and known defects are recorded against.
CPU_TORCH = "torch==2.13.0"
# mypy cannot follow the import hook of an ordinary editable install.
STRICT_EDITABLE = ("--config-settings", "editable_mode=strict")


def cuda_extra() -> str | None:
    """The extra that suits this machine's NVIDIA driver, if it has one and a GPU."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDriverGetVersion(ctypes.byref(version)) != 0:
        return None
    return {12: "cuda12", 13: "cuda13"}.get(min(version.value // 1000, 13))


def install(session: nox.Session, *extras: str, flags: tuple[str, ...] = ()) -> None:
    """The project and the backends that can run here. With --no-venv, nothing is installed."""
    if session.venv_backend == "none":
        return
    cuda = cuda_extra()
    wanted = ",".join(["torch", "wgpu", *([cuda] if cuda else []), *extras])
    session.install(*([] if cuda else [CPU_TORCH]), "-e", f".[{wanted}]", *flags)


def module(session: nox.Session, *arguments: str) -> None:
    session.run("python", "-m", *arguments, *session.posargs)


@nox.session(name="gpu-tests")
def gpu_tests(session: nox.Session) -> None:
    """Check every backend that runs here. `-- --require-gpu` makes having no GPU an error."""
    install(session)
    module(session, "kernelgauge", "run")


@nox.session
def bench(session: nox.Session) -> None:
    """Verify, then time. `-- --base REF` compares with a git ref."""
    install(session)
    module(session, "kernelgauge", "bench")


@nox.session
def tests(session: nox.Session) -> None:
    """kernelgauge's own tests."""
    install(session, "test")
    module(session, "pytest", "-ra", "--numprocesses=auto", "--maxprocesses=8", "--dist=loadfile")


@nox.session
def mutants(session: nox.Session) -> None:
    """Score kernelgauge and the usual tolerances on planted faults and correct kernels."""
    install(session, "test")
    module(session, "tests.scoring")


@nox.session
def lint(session: nox.Session) -> None:
    """ruff on everything, and strict mypy on the source."""
    if session.venv_backend != "none":
        session.install("-e", ".[lint]", *STRICT_EDITABLE)
    session.run("python", "-m", "ruff", "check", ".")
    session.run("python", "-m", "ruff", "format", "--check", ".")
    session.run("python", "-m", "mypy", "-p", "kernelgauge")


@nox.session
def docs(session: nox.Session) -> None:
    """Write docs/ops.md again from the ops' declarations."""
    install(session)
    module(session, "tests.op_page")
