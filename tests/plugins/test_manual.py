"""What docs/plugins.md and docs/adding-an-op.md show is what happens."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import fields

import pytest

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.kernel import Kernel
from tests.plugins.command import ROOT, kernelgauge

PAGE = (ROOT / "docs/plugins.md").read_text()


def blocks(language, page=PAGE):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


PLUGIN, OWN_SUITE = blocks("python")
COMMAND = shlex.split(blocks("sh")[0])[1:]


def test_the_first_plugin_passes(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    done = kernelgauge(tmp_path, *COMMAND)
    assert (done.status, done.statuses) == (0, {"pass"}), done.output


def test_the_own_suite_passes(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (tmp_path / "test_mine.py").write_text(OWN_SUITE)
    command = [sys.executable, "-m", "pytest", "-k", "rms_norm[] or rms_norm[cols:33]"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in done.stdout, done.stdout + done.stderr


def test_the_known_defect_excuses_its_trigger_and_no_more(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN + "    out[..., x.shape[-1] // 8 * 8 :] = 0\n")
    (tmp_path / "defects.toml").write_text(blocks("toml")[1])
    expected = {
        "rms_norm[cols:33-dtype:f16]": "known",
        "rms_norm[cols:33]": "fail",
        "rms_norm[dtype:f16]": "pass",
    }
    done = kernelgauge(
        tmp_path, *COMMAND, "--known-defects=defects.toml", "-k", " or ".join(expected)
    )
    assert {record["case"]: record["status"] for record in done.records} == expected


def test_an_installed_package_needs_no_plugin_option(tmp_path, monkeypatch):
    group, entry = re.fullmatch(
        r"\[project\.entry-points\.(\w+)]\n(.*)\n", blocks("toml")[0]
    ).groups()
    for name, text in {
        "my_package/gauge.py": PLUGIN,
        "my_package-1.dist-info/METADATA": "Name: my-package\nVersion: 1\n",
        "my_package-1.dist-info/entry_points.txt": f"[{group}]\n" + entry.replace('"', ""),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done = kernelgauge(tmp_path, "run", "--backend=mine", "-k", "rms_norm[]")
    assert (done.status, done.statuses) == (0, {"pass"}), done.output


def test_a_misfit_signature_gets_the_message_that_is_shown(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.replace("eps,", "epsilon,"))
    done = kernelgauge(tmp_path, *COMMAND)
    shown = re.search(r"\n    (the plug-in .*?)\n\n", PAGE, re.DOTALL)[1]
    assert (done.status, done.records) == (2, [])
    assert done.output.split() == ["kernelgauge:", *shown.split()]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x,
        lambda x, weight, bias: x,
        lambda x, *, eps: x,
        lambda x, weight, *, outt=None: x,
        lambda x, eps, weight: x,
    ],
)
def test_every_misfit_is_refused_with_the_signature(function):
    with pytest.raises(kg.UsageError, match=r"Expected rms_norm\(x, weight, \*, eps\)"):
        Kernel.of(registry.op("rms_norm"), function, None, kg.Precision())


def test_every_field_of_precision_is_documented():
    assert [each.name for each in fields(kg.Precision) if f"`{each.name}=" not in PAGE] == []


def test_the_walk_through_quotes_the_example():
    quoted = blocks("python", (ROOT / "docs/adding-an-op.md").read_text())
    example = (ROOT / "examples/new_op.py").read_text()
    assert "".join(quoted).split() == example[example.index("def l2_normalize") :].split()
