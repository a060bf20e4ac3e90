import pytest

from kernelgauge import UsageError
from kernelgauge.cli.report import report
from kernelgauge.reports.compare import compare, write_comparison
from kernelgauge.reports.reading import ResultsError
from kernelgauge.reports.results import RESULTS_FILE
from tests.html.samples import benches, check, results
from tests.stored_runs import store


def test_a_missing_shard_is_in_the_terminal_and_in_the_page(tmp_path, capsys):
    folders = [
        store(tmp_path / str(index), results(check(f"op{index}"), shard=(index, 3)))
        for index in (1, 3)
    ]
    report([*folders, folders[0]], tmp_path / "page" / "all.html")
    assert capsys.readouterr().err == "warning: Shard 2/3 is missing on Test GPU.\n"
    assert "Shard 2/3 is missing" in (tmp_path / "page" / "all.html").read_text("utf-8")


def test_control_codes_do_not_reach_the_terminal(tmp_path, capsys):
    folders = [store(tmp_path / op, results(check(op), commit=f"\x1b]0;{op}")) for op in "ab"]
    report(folders, tmp_path / "all.html")
    printed = capsys.readouterr().err
    assert "different commits" in printed
    assert "\x1b" not in printed


def test_a_comparison_is_shown_until_a_later_commit_replaces_its_run(tmp_path):
    slow = results(*benches(1.2), commit="b")
    write_comparison(compare(results(*benches()), slow), store(tmp_path / "b", slow))
    store(tmp_path / "c", results(*benches(), commit="c"))
    out = tmp_path / "all.html"
    report([tmp_path / "b"], out)
    assert "2 benchmarks slower" in out.read_text("utf-8")
    report([tmp_path / "b", tmp_path / "c"], out)
    assert "benchmarks slower" not in out.read_text("utf-8")


def test_a_comparison_alone_is_not_enough(tmp_path):
    write_comparison(compare(results(), results()), tmp_path)
    with pytest.raises(UsageError, match="no folder has a results"):
        report([tmp_path], tmp_path / "all.html")


@pytest.mark.parametrize(
    ("out", "message"),
    [(".", "is a folder"), (RESULTS_FILE, "overwrite"), (f"{RESULTS_FILE}/a.html", "cannot write")],
)
def test_a_bad_destination_is_refused_and_the_results_survive(tmp_path, out, message):
    before = (store(tmp_path, results(check())) / RESULTS_FILE).read_bytes()
    with pytest.raises(UsageError, match=message):
        report([tmp_path], tmp_path / out)
    assert (tmp_path / RESULTS_FILE).read_bytes() == before


def test_an_unreadable_folder_leaves_the_old_page(tmp_path):
    out = tmp_path / "all.html"
    out.write_text("old")
    with pytest.raises(ResultsError, match="does not exist"):
        report([tmp_path / "nowhere"], out)
    assert out.read_text() == "old"
