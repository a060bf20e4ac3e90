"""The README's path to a verdict works as written, and the manual's links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def test_the_example_kernel_fails_as_described_and_passes_once_mended(tmp_path):
    kernel, mend = blocks("python")
    (command,) = (block for block in blocks("sh") if block.startswith("kernelgauge run"))

    def run(source):
        (tmp_path / "mine.py").write_text(source)
        words = [sys.executable, "-m", *shlex.split(command)]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=False)

    broken = run(kernel)
    assert broken.returncode == 1
    assert "left unwritten" in broken.stdout
    assert "rerun: kernelgauge run --plugin mine.py" in broken.stdout
    mended = run(kernel + mend)
    assert mended.returncode == 0, mended.stdout


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
