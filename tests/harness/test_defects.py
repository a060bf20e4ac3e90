import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge.defects import LARGEST_FILE, read_defects
from tests.harness.commands import ON_MOODY

ENTRY = {
    "id": "tail",
    "backends": ["specimen0"],
    "ops": ["toy"],
    "when": "cols % 32 == 1 and dtype in ('f32', 'bf16')",
    "reason": "It drops the tail, señor.",
}
CASES = "toy[] or toy[act:wrong] or toy[act:segfault]"


def toml(*changes):
    entries = [{**ENTRY, **change} for change in changes or [{}]]
    tables = [
        "".join(
            f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in e.items() if v is not None
        )
        for e in entries
    ]
    return "".join(f"[[defect]]\n{table}" for table in tables)


@pytest.fixture
def saved(tmp_path, toy):
    def save(text, encoding="utf-8"):
        (tmp_path / "defects.toml").write_bytes(text.encode(encoding))
        return (str(tmp_path / "defects.toml"),)

    return save


def wrong(x, *, gain):
    return x


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "known"),
        ({"when": "backend == 'specimen0' and op == 'toy'"}, "known"),
        ({"when": "backend != 'specimen0'"}, "fail"),
        ({"when": "cols == 8"}, "fail"),
        ({"backends": ["another"]}, "fail"),
        ({"faults": ["wrong values"]}, "known"),
        ({"faults": ["crash", "exception"]}, "fail"),
        ({"library": "numpy", "versions": ">=2"}, "known"),
        ({"library": "numpy", "versions": "<2"}, "fail"),
        ({"library": "torch"}, "fail"),
        ({"device": "H100"}, "fail"),
    ],
)
def test_an_entry_excuses_what_it_selects_and_no_more(check, saved, change, status):
    result = check(wrong, "cols:33", settings={"known_defects": saved(toml(change))})
    assert (result.status, result.defect) == (status, "tail" if status == "known" else None)
    assert "out[" in result.reason


@pytest.mark.parametrize(
    ("needed", "run", "selected"),
    [
        (True, {}, False),
        (True, {"guard_pages": True}, True),
        (True, {"tier": "full"}, True),
        (False, {}, True),
        (False, {"guard_pages": True}, True),
    ],
)
def test_an_entry_that_needs_guard_pages_selects_only_with_them(
    check, saved, needed, run, selected
):
    settings = {"known_defects": saved(toml({"guard_pages": needed})), **run}
    result = check(wrong, "cols:33", settings=settings)
    assert (result.status, result.defect) == (("known", "tail") if selected else ("fail", None))


def test_known_cases_do_not_fail_a_run_and_a_stale_entry_is_reported(command, tmp_path):
    acts = {"sums": "act == 'wrong'", "dies": "act == 'segfault'", "mended": "act == 'none'"}
    text = toml(*({"id": id_, "backends": ["moody"], "when": when} for id_, when in acts.items()))
    (tmp_path / "d.toml").write_text(text, "utf-8")
    ran = command("run", *ON_MOODY, "-k", CASES, "--known-defects=d.toml", "--out=out")
    assert ran.status == 0
    assert ran.verdicts()["toy[act:segfault]", "moody"][:2] == ("known", "crash")
    assert "Known defect sums: 1 of the 1 cases it selects fail." in ran.stdout
    assert "Known defect mended no longer fails" in ran.stdout


def test_a_selector_that_fails_midway_stops_the_run_with_its_cause(command, tmp_path):
    text = toml({"backends": ["moody"], "when": "1 // (cols - 33)"})
    (tmp_path / "d.toml").write_text(text, "utf-8")
    ran = command("run", *ON_MOODY, "-n0", "--known-defects=d.toml")
    assert ran.status == 2
    assert "the known defect tail cannot select" in ran.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_alike_however_it_was_saved(saved, encoding, line_end):
    defect = read_defects(saved(toml().replace("\n", line_end), encoding))[-1]
    assert (defect.id, defect.reason) == (ENTRY["id"], ENTRY["reason"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[defect", "cannot read"),
        ("a = " + "[" * 5000, "cannot read"),
        ("#" * (LARGEST_FILE + 1), "over the 1 MiB"),
        (toml().replace("[[defect]]", "[defect]"), r"only \[\[defect\]\] tables"),
        (toml({}, {}), "two known defects have the id 'tail'"),
        (toml({"reason": None}), "it lacks reason"),
        (toml({"why": "x"}), "no key is named 'why'"),
        (toml({"ops": "toy"}), "ops is a list of strings"),
        (toml({"ops": [1]}), "ops is a list of strings"),
        (toml({"link": True}), "link is a string"),
        (toml({"guard_pages": "yes"}), "guard_pages is true or false"),
        (toml({"ops": ["tyo"]}), "defects.toml: the defect tail: no op is named 'tyo'"),
        (toml({"faults": ["wrong"]}), "no fault is named 'wrong'"),
        (toml({"versions": ">=2"}), "versions needs the library"),
        (toml({"library": "numpy", "versions": "2"}), "Invalid specifier"),
        (toml({"when": "cols = 3"}), "defect tail"),
        (toml({"when": "columns == 3"}), "toy has no axis 'columns'"),
        (toml({"when": "valid"}), "toy has no axis 'valid'"),
        (toml({"when": "__import__('os')"}), "not Call"),
        (toml({"when": "cols.__class__"}), "not Attribute"),
        (toml({"when": "9 ** 9 ** 9"}), "not Pow"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_bad_file_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(kg.UsageError, match=message):
        read_defects(saved(text))


@pytest.mark.parametrize("when", ["dtype * 9999", "[1] * 9999", "'%9999d' % cols"])
def test_a_selector_cannot_build_anything_large(check, saved, when):
    with pytest.raises(kg.UsageError, match="cannot select"):
        check(wrong, settings={"known_defects": saved(toml({"when": when}))})


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, len(toml()) - 1), st.integers(0, 9), st.text("[]\"'=\n\\#(x1\0", max_size=3))
def test_a_damaged_file_is_read_or_refused_plainly(saved, start, cut, inserted):
    text = toml()
    with suppress(kg.UsageError):
        defects = read_defects(saved(text[:start] + inserted + text[start + cut :]))
        assert all(defect.id and defect.reason for defect in defects)
