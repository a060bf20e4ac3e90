import random
from dataclasses import replace

import pytest

from kernelgauge.reports.merge import merge
from kernelgauge.reports.results import Device, Status
from tests.html.samples import CPU, GPU, benches, branch, check, checks, results


def statuses(merged):
    return {(verdict.op, verdict.backend): verdict.status for verdict in merged.verdicts}


@pytest.mark.parametrize(
    ("other", "labels"),
    [
        (GPU, ["tiled"]),
        (Device(device="Other GPU", gpu=True), ["tiled (Other GPU)", "tiled (Test GPU)"]),
        (replace(GPU, versions={"library": "3"}), ["tiled (library 2.0)", "tiled (library 3)"]),
    ],
)
def test_a_backend_on_another_device_or_library_is_another_column(other, labels):
    merged = merge([results(check()), results(check(), backends={"tiled": other})])
    assert [column.label for column in merged.columns] == labels
    assert sorted(verdict.backend for verdict in merged.verdicts) == labels


def test_branches_stand_side_by_side():
    main = results(check(), branch="main", commit="a")
    topic = results(check(status=Status.FAIL), branch="topic", commit="b")
    assert statuses(merge([main, topic])) == {
        ("softmax", "tiled (main)"): Status.PASS,
        ("softmax", "tiled (topic)"): Status.FAIL,
    }


@pytest.mark.parametrize("count", [1, 2, 5])
def test_shards_in_any_order_merge_to_the_whole_run(count):
    whole = list(checks())
    shards = [results(*whole[at::count], shard=(at + 1, count)) for at in range(count)]
    random.Random(count).shuffle(shards)
    merged = merge(shards)
    assert sorted(merged.verdicts, key=str) == sorted(whole, key=str)
    assert merged.gaps == merged.notes == ()


def test_another_gpu_or_commit_does_not_stand_in_for_a_missing_shard():
    other = {"tiled": Device(device="Other GPU", gpu=True)}
    runs = [
        results(check(), shard=(2, 2), commit="old"),
        results(check(), shard=(1, 2), commit="new"),
        results(check(), shard=(1, 2), commit="new", backends=other),
        results(check(), shard=(2, 2), commit="new", backends=other),
    ]
    assert merge(runs).gaps == ("Shard 2/2 is missing on Test GPU.",)


def test_an_absurd_count_of_shards_is_not_enumerated():
    (gap,) = merge([results(check(), shard=(1, 10**30))]).gaps
    assert "and more are missing" in gap


def test_the_newest_commit_gives_the_verdicts_and_all_give_the_history():
    runs = branch()
    merged = merge(runs[::-1])
    assert merged.runs == (runs[-1],)
    assert merged.verdicts == runs[-1].verdicts
    assert {len(series.points) for series in merged.series} == {10}
    assert {step.commit for one in merged.series for step in one.steps} == {runs[6].run.commit}


def test_a_newer_commit_replaces_only_the_ops_that_it_ran():
    old = results(check(status=Status.FAIL), check("rope", status=Status.FAIL), commit="old")
    merged = merge([old, results(check(), commit="new")])
    assert statuses(merged) == {("softmax", "tiled"): Status.PASS, ("rope", "tiled"): Status.FAIL}
    assert merged.notes == ("The verdicts come from different commits: old, new.",)


@pytest.mark.parametrize("order", [1, -1])
def test_a_pass_at_the_same_commit_does_not_hide_a_failure(order):
    runs = [results(check(status=Status.CRASH), seed=1), results(check(), seed=2)]
    assert [one.status for one in merge(runs[::order]).verdicts] == [Status.CRASH]


def test_one_commit_has_no_history():
    assert merge([results(*benches(), commit="a")] * 2).series == ()


def test_a_newest_run_that_died_before_its_first_result_is_a_gap():
    merged = merge([results(check(), commit="a"), results(commit="b", planned=7, source="night")])
    assert merged.gaps == ("The run in night is unfinished: it has 0 of 7 results.",)


def test_a_backend_is_absent_only_if_no_run_has_it():
    laptop = results(check(backend="plain"), absent={"tiled": "get a GPU", "other": "install"})
    assert merge([laptop, results(check())]).absent == {"other": "install"}


def test_a_gpu_that_declined_everything_took_no_part():
    declined = check(status=Status.UNSUPPORTED)
    backends = {"tiled": GPU, "plain": CPU}
    assert not merge([results(declined, check(backend="plain"), backends=backends)]).on_gpu
    assert merge([results(check())]).on_gpu
