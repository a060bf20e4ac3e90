"""The wheel, and which folder may import which."""

import ast
import shutil
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

import kernelgauge as kg
from tests.harness.commands import ROOT, execute

SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
FOLDERS = {folder: package for package, folder in SETUPTOOLS["package-dir"].items()}
DEVICE_LIBRARIES = {"torch", "cupy", "wgpu", "triton"}


def shipped():
    """Each source file's path in the wheel."""
    return {
        Path(*package.split("."), path.relative_to(ROOT / folder)).as_posix()
        for folder, package in FOLDERS.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_every_package_is_listed():
    packages = {".".join(Path(path).parent.parts) for path in shipped() if path.endswith(".py")}
    assert packages == set(SETUPTOOLS["packages"])


def test_the_wheel_has_every_file_and_runs_outside_the_checkout(tmp_path):
    source, site, elsewhere = tmp_path / "source", tmp_path / "site", tmp_path / "elsewhere"
    elsewhere.mkdir()
    expected = shipped()
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    built = execute(source, sys.executable, "-m", "build", "--wheel", "--no-isolation")
    assert built.status == 0, built.stderr
    with zipfile.ZipFile(*source.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall(site)

    # A new environment that sees the dependencies, and not the hook that leads to the checkout.
    execute(tmp_path, sys.executable, "-m", "venv", "--without-pip", "env")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "paths.pth").write_text(f"{site}\n{sysconfig.get_path('purelib')}\n")
    python = tmp_path / "env" / "bin" / "python"
    where = execute(elsewhere, python, "-c", "import kernelgauge; print(kernelgauge.__file__)")
    assert where.stdout.startswith(str(site))
    selectors = ("--backend=numpy", "-k", "softmax[cols:33] or matmul[]", "--out=out")
    ran = execute(elsewhere, python, "-m", "kernelgauge", "run", *selectors)
    assert ran.status == 0, ran.stderr
    assert [status for status, _, _ in ran.verdicts().values()] == ["pass", "pass"]
    assert (elsewhere / "out" / "report.html").is_file()


def imports(folder):
    """(file, dotted name) for everything that a folder's modules import, in functions too."""
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path.name, f"{node.module}.{alias.name}") for alias in node.names)


def folder_of(name):
    top, second, *_ = *name.split("."), ""
    return top if top != "kernelgauge" else second if second in FOLDERS else "harness"


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("references", set()),
        ("reports", set()),
        ("suites", {"harness", "references"}),
        ("harness", {"references", "reports"}),
    ],
)
def test_a_folder_imports_only_those_below_it(folder, allowed):
    barred = {*FOLDERS, "tests"} - allowed - {folder}
    if folder != "harness":  # its timers and its CUDA and WGSL helpers import them on demand
        barred |= DEVICE_LIBRARIES
    assert [found for found in imports(folder) if folder_of(found[1]) in barred] == []


def test_backends_use_only_the_public_api_and_never_see_a_reference():
    public = {"kernelgauge", *(f"kernelgauge.{name}" for name in (*kg.__all__, "cuda", "wgsl"))}
    private = [
        (file, name)
        for file, name in imports("backends")
        if folder_of(name) in {*FOLDERS, "tests"} - {"backends"}
        and ".".join(name.split(".")[:2]) not in public
    ]
    assert private == []
