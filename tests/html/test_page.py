"""What the file holds before a browser opens it."""

import html
import random
import re
from dataclasses import replace

import pytest

from kernelgauge.reports.compare import compare
from kernelgauge.reports.html import payload, write_report
from kernelgauge.reports.reading import ResultsError
from kernelgauge.reports.results import Status
from tests.html.samples import TAIL, benches, check, checks, results


@pytest.fixture
def written(tmp_path):
    def write(*runs, **options):
        path = tmp_path / "new" / "report.html"
        write_report(runs, path, **options)
        return path.read_text("utf-8")

    return write


def headline(page):
    tone, text = re.search(
        r'<header id="top" class="(\w+)">.*?</span>(.*?)</h1>', page, re.S
    ).groups()
    return tone, html.unescape(text)


INCOMPLETE = ("unsure", "Incomplete: 1 passed, but results are missing")
KNOWN = check("rope", status=Status.KNOWN)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([results(check())], ("good", "1 case passed, none failed")),
        ([results(check(), KNOWN)], ("good", "No new failures: 1 passed, 1 known to fail")),
        ([results(KNOWN)], ("unsure", "No new failures: 0 passed, 1 known to fail")),
        ([], ("unsure", "No case ran")),
        ([results()], ("unsure", "No case ran")),
        ([results(check(status=Status.UNSUPPORTED))], ("unsure", "No case ran")),
        ([results(check()), results()], INCOMPLETE),
        ([results(check(), planned=2)], INCOMPLETE),
        ([results(check(), shard=(1, 2))], INCOMPLETE),
        ([results(check(), warnings=("cut off",))], INCOMPLETE),
        ([results(check(status=Status.TIMEOUT), planned=2)], ("bad", "1 failure in 1 finding")),
    ],
)
def test_the_headline_is_good_only_for_a_whole_run_without_failures(written, runs, expected):
    assert headline(written(*runs)) == expected


def test_a_regression_is_a_bad_headline(written):
    base, head = results(*benches(), check()), results(*benches(1.2))
    page = written(head, comparison=compare(base, head))
    assert headline(page) == ("bad", "2 benchmarks slower; 1 case worse than in the base")


def test_a_run_without_a_gpu_says_so(written):
    assert "No GPU took part" in written(results(check(backend="plain")))
    assert "No GPU took part" not in written(results(check()))


def test_only_a_defect_entry_whose_cases_all_pass_is_called_stale(written):
    page = written(
        results(
            check("a", defect="mended"),
            check("b", defect="alive"),
            check("c", defect="alive", status=Status.KNOWN),
            check("d", defect="declined", status=Status.UNSUPPORTED),
        )
    )
    assert re.findall(r"<b>(\w+)</b> selects", page) == ["mended"]


def test_the_charting_library_comes_only_with_a_chart(written):
    assert len(written(results(*checks()))) < 100_000
    assert 'id="charting"' in written(results(*benches()))


def test_a_result_takes_little_enough_room_for_200_000_to_fit_in_15_megabytes(written):
    chance = random.Random(0)
    names = ["batch", "heads", "ratio", "lq", "lk", "dk", "dv", "window", "q", "k", "v", "data"]
    cases = [
        {name: chance.choice([1, 7, 33, 64, 129, 4097]) for name in names} for _ in range(5000)
    ]
    many = [check(axes=axes, ratio=chance.random()) for axes in cases]
    each = (len(written(results(*many))) - len(written(results()))) / len(many)
    fixed = len(written(results(*benches()))) + payload.DETAIL_BUDGET
    assert fixed + 200_000 * each < 15_000_000


def test_details_past_the_budget_are_left_out(written, monkeypatch):
    monkeypatch.setattr(payload, "DETAIL_BUDGET", 20_000)
    chance = random.Random(0)
    failures = [
        check(axes={"n": n}, status=Status.FAIL, reason=chance.randbytes(999).hex(), mismatch=TAIL)
        for n in range(500)
    ]
    assert len(written(results(*failures))) < 130_000


def test_extreme_numbers_and_unencodable_text_do_not_stop_the_report(written):
    odd = replace(check(status=Status.FAIL), ratio=1.7976931348623157e308, reason="\ud800")
    assert "unbounded" in written(results(replace(odd, op="\ud800")))


def test_a_grid_past_the_limit_is_refused(written):
    with pytest.raises(ResultsError, match="the limit is 10,000 pairs"):
        written(results(*(check(f"op{n}", f"backend{n}") for n in range(101))))
