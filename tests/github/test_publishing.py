import shutil

import pytest

from kernelgauge.reports.github import publishing, reporter
from kernelgauge.reports.github.archive import BRANCH, Archive
from kernelgauge.reports.github.errors import StepError
from kernelgauge.reports.results import Status
from tests.github.artifacts import bench, check, commit_all, git, write_leg, write_results


@pytest.fixture
def origin(tmp_path):
    git(tmp_path, "init", "--bare", "origin")
    return tmp_path / "origin"


def clone(origin, name):
    git(origin.parent, "clone", origin, name)
    return origin.parent / name


def kept(origin):
    return git(origin, "ls-tree", "-r", "--name-only", BRANCH).splitlines()


@pytest.fixture
def pushed(workflow, origin, monkeypatch):
    """Plans a run of main in a fresh checkout, and leaves its results."""

    def push(run_id, **leg):
        commit = f"{run_id:040x}"
        monkeypatch.chdir(clone(origin, f"checkout{run_id}"))
        workflow.set(GITHUB_RUN_ID=run_id, GITHUB_SHA=commit)
        assert workflow.step("plan") == 0
        write_leg(workflow.results / "h100", head=commit, **leg)
        (workflow.results / "h100/bench/comparison.json").unlink()
        return commit

    return push


@pytest.fixture
def shown(monkeypatch):
    """The commits along the history of each page that is rendered."""
    histories = []
    render = reporter.render

    def spy(merged, comparisons):
        histories.append([point.commit for series in merged.series for point in series.points])
        return render(merged, comparisons)

    monkeypatch.setattr(reporter, "render", spy)
    return histories


def publish(workflow):
    return workflow.step("publish", workflow.results, workflow.folder / "site")


def test_the_history_outlives_each_checkout(workflow, origin, pushed, shown, monkeypatch):
    monkeypatch.setattr(publishing, "MOST_RUNS_SHOWN", 2)
    commits = []
    for run_id in (8, 9, 10, 11):
        commits.append(pushed(run_id))
        assert publish(workflow) == 0
    assert publish(workflow) == 0  # a rerun
    assert [name[-46:-6] for name in kept(origin)] == commits
    assert shown[-2:] == [commits[1:], commits[1:]]
    stored = git(origin, "show", f"{BRANCH}:{kept(origin)[-1]}")
    assert stored == (workflow.results / "h100/bench/results.jsonl").read_text().strip()
    assert workflow.step("judge", workflow.results) == 0


def test_a_failing_run_is_published_and_fails(workflow, pushed):
    pushed(1, checks=[check(status=Status.FAIL, fault="wrote outside")])
    assert publish(workflow) == 0
    assert "wrote outside" in (workflow.folder / "site/index.html").read_text(encoding="utf-8")
    assert workflow.step("judge", workflow.results) == 1
    assert "1 case failed" in workflow.summary


def test_unfinished_benchmarks_stay_out_of_the_history(workflow, origin, pushed):
    commit = pushed(1)
    write_results(workflow.results / "h100/bench", [bench()], commit=commit, planned=2)
    assert publish(workflow) == 0
    assert git(origin, "branch", "--list") == ""


def test_a_run_without_results_does_not_replace_the_site(workflow, pushed, capsys):
    pushed(1)
    shutil.rmtree(workflow.results)
    assert publish(workflow) == 2
    assert "h100 sent no results" in capsys.readouterr().out
    assert not (workflow.folder / "site").exists()


def test_a_damaged_file_in_the_history_is_left_out(workflow, origin, pushed, capsys):
    (damaged := workflow.folder / "damaged").write_text("not results\n")
    Archive(clone(origin, "other")).add({"h100/0.jsonl": damaged}, "Damage")
    pushed(1)
    assert publish(workflow) == 0
    assert "Left out of the history: 'h100/0.jsonl'" in capsys.readouterr().out


def test_main_without_runners_fails_with_the_reason(workflow, capsys):
    workflow.set(KERNELGAUGE_RUNNERS="")
    assert workflow.step("plan") == 2
    assert "KERNELGAUGE_RUNNERS is not set" in capsys.readouterr().out


def test_two_runs_that_push_at_once_both_keep_their_files(origin, tmp_path):
    (file := tmp_path / "file").write_text("x")
    rival = Archive(clone(origin, "rival"))

    class Overtaken(Archive):
        def fetch(self):
            tip = super().fetch()
            if tip is None:
                rival.add({"first": file}, "First")
            return tip

    checkout = clone(origin, "slow")
    (checkout / "source").write_text("y")
    head = commit_all(checkout)
    Overtaken(checkout).add({"second": file}, "Second")
    assert kept(origin) == ["first", "second"]
    assert (git(checkout, "rev-parse", "HEAD"), git(checkout, "status", "--short")) == (head, "")


def test_a_refused_push_is_an_error(origin, tmp_path):
    (file := tmp_path / "file").write_text("x")
    git(origin, "config", "receive.hideRefs", f"refs/heads/{BRANCH}")
    with pytest.raises(StepError, match="git push failed"):
        Archive(clone(origin, "checkout")).add({"name": file}, "Refused")
