"""Bad usage and bad input: status 2, one message, and earlier results left as they were."""

import shutil

import pytest

from tests.harness.commands import ON_MOODY, TOY

HEAD = "import kernelgauge as kg\nmine = kg.Backend('mine')\n"
KERNEL = "def softmax(x, *, scale): ...\n"
NEW_OP = TOY.read_text().replace('"cols": (8, 33)', "%s")


@pytest.fixture
def _no_session(monkeypatch):
    """A refusal that went missing would otherwise check every op on every backend."""
    monkeypatch.setattr("kernelgauge.cli.run.run_session", lambda *_: pytest.fail("not refused"))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused(ran, message):
    assert ran.status == 2
    assert message in ran.stderr
    assert len(ran.stderr.strip().splitlines()) == 1, ran.stderr
    assert ran.stdout.strip() == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--backend nmupy", "no backend is named 'nmupy'. Did you mean numpy?"),
        ("--op sofmax", "no op is named 'sofmax'. Did you mean softmax?"),
        ("--tier slow", "--tier is one of quick, full, huge"),
        ("--timeout 0", "--timeout is above 0"),
        ("--timeout nan", "--timeout is above 0"),
        ("--max-memory -1", "--max-memory must be above 0"),
        ("-n -1", "-n is auto or a number"),
        ("-n 9999", "-n is auto or a number"),
        ("--shard 3/2", "--shard is I/N"),
        ("--shard 0/2", "--shard is I/N"),
        ("--plugin absent.py", "absent.py is not a file"),
        ("--plugin .", ". is not a file"),
        ("--known-defects absent.toml", "cannot read the known defects in absent.toml"),
        ("--sanitize --no-isolation", "--sanitize needs worker processes"),
        ("--out /dev/null/results", "is not a folder"),
        ("-k softmax[col:3]", "did you mean cols?"),
        ("-k softmax[cols:x]", "cols is of type int"),
        ("-k softmax[cols:3-cols:4]", "cols is named twice"),
        ("-k softmax[cols:-3]", "cols cannot be negative"),
        ("-k softmax[cols:0]", "do not fit together"),
        ("-k softmax[scale:nan]", "scale is a finite number"),
        ("-k softmax[dtype:f8]", "dtype is one of"),
        ("-k softmix[]", "no op is named 'softmix'"),
        ("-k softmax[] --op rope", "no case ran"),
    ],
)
@pytest.mark.usefixtures("_no_session")
def test_bad_options(command, tmp_path, arguments, message):
    assert_refused(command("run", *arguments.split()), message)
    assert not list(tmp_path.iterdir())


def test_an_unknown_option(command):
    ran = command("run", "--bakend", "numpy")
    assert ran.status == 2
    assert "--backend" in ran.stderr


@pytest.mark.usefixtures("_no_session")
def test_a_results_file_that_cannot_be_written(command, tmp_path):
    (tmp_path / "out" / "results.jsonl").mkdir(parents=True)
    assert_refused(command("run", "--out", "out"), "is not a file that can be written to")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "makes no kg.Backend"),
        (KERNEL, "makes no kg.Backend"),
        ("\ndef broken(:", "line 2: SyntaxError"),
        ("\0", "null bytes"),
        ("import no_such_module", "line 1: ModuleNotFoundError"),
        (HEAD + "1 / 0", "line 3: ZeroDivisionError"),
        (HEAD + "import sys; sys.exit(0)", "line 3: it called exit(0)"),
        (HEAD + "import os; os._exit(0)", "line 3: it called exit(0)"),
        ("import pytest; pytest.importorskip('no_such_module')", "could not import"),
        ("raise ValueError('\\x1b[2J')", "ValueError: \\x1b[2J"),
        (HEAD + "kg.Backend('mine')", "'mine' is used twice"),
        (HEAD + "kg.Backend('numpy')", "taken by a bundled backend"),
        (HEAD + "kg.Backend('a b')", "a backend's name is"),
        (HEAD + "kg.Backend('other', arrays='jax')", "arrays is one of"),
        (HEAD + "@mine.kernel\n" + KERNEL, "takes the name of an op"),
        (HEAD + "@mine.kernel('sofmax')\n" + KERNEL, "Did you mean softmax?"),
        (HEAD + "@mine.kernel('softmax', dtypes=['fp16'])\n" + KERNEL, "no dtype is named 'fp16'"),
        (HEAD + "@mine.kernel('softmax', precision='tf32')\n" + KERNEL, "precision is a kg."),
        (HEAD + "kg.Precision(math='sloppy')", "use standard, fast, wgsl"),
        (HEAD + "mine.kernel('softmax')(lambda x, *, scael: x)", "did you mean scale?"),
        (HEAD + "mine.kernel('softmax')(lambda x, scale, maskk=None: x)", "did you mean mask?"),
        (HEAD + "mine.kernel('matmul')(lambda a: a)", "Expected matmul(a, b"),
        (NEW_OP % '"columns": 8', "names no axis of its op"),
        (NEW_OP % '"cols": ()', "has no values for cols"),
        (NEW_OP % '"rows": 8', "has no 'cols', which a triple names"),
        (NEW_OP % '"cols": (8, 8.5)', "cols is of type int"),
        (NEW_OP % '"cols": 8, "act": "two words"', "act cannot be 'two words'"),
    ],
    ids=lambda value: value[-30:].replace("\0", ""),
)
@pytest.mark.usefixtures("_no_session")
def test_broken_plug_ins(command, tmp_path, source, message):
    (tmp_path / "mine.py").write_text(source)
    ran = command("run", "--plugin", "mine.py")
    assert_refused(ran, message)
    assert ran.stderr.startswith("kernelgauge: the plug-in mine.py")
    assert_refused(command("list", "--backend", "mine"), "no backend is named 'mine'")


ABSENT = """
import kernelgauge as kg

def start(device):
    raise kg.Unavailable("plug the card in")

kg.Backend("absent", start=start).kernel("toy")(lambda x, *, gain: x)
"""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-k", "cols and ("], "Wrong expression passed to '-k'"),
        (["-k", "nothing_at_all"], "no case ran: -k 'nothing_at_all' selects none"),
        (["--backend=absent", "-n0"], "absent cannot start: plug the card in"),
        (["--backend=absent", "--tx=popen"], "absent cannot start: plug the card in"),
        (["--require-gpu", "-n0"], "--require-gpu: no selected backend runs on a GPU"),
    ],
)
def test_refusals_inside_pytest_leave_earlier_results_alone(
    toy_run, command, tmp_path, arguments, message
):
    (tmp_path / "absent.py").write_text(ABSENT)
    earlier = contents(shutil.copytree(toy_run.folder / "out", tmp_path / "out"))
    ran = command("run", *ON_MOODY, "--plugin=absent.py", "--out=out", *arguments)
    assert_refused(ran, message)
    assert contents(tmp_path / "out") == earlier


def test_an_op_that_cannot_be_collected_is_no_success_beside_one_that_can(command, tmp_path):
    broken = TOY.read_text().replace("return min(", "raise kg.UsageError('no cases') or min(")
    (tmp_path / "broken.py").write_text(broken)
    selectors = (
        "--backend=numpy",
        "--backend=plain",
        "--op=toy",
        "--op=softmax",
        "-krows:5-cols:33",
    )
    ran = command("run", "--plugin=broken.py", *selectors, "--tx=popen", "--out=out")
    assert (ran.status, ran.stderr) == (2, "kernelgauge: no cases\n")
    assert {status for status, _, _ in ran.verdicts().values()} == {"pass"}
