import json
import os
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge.reports import reading
from kernelgauge.reports.decoding import DecodeError, decode
from kernelgauge.reports.reading import ResultsError, read_results
from kernelgauge.reports.results import Bench, Device, Mismatch, Run, Status, to_json, to_line
from tests.stored_runs import bench, check, results, store

RUN = '{"kind": "run", "schema": 1}'
CHECK = {"kind": "check", "op": "gelu", "case": "c", "backend": "b", "status": "pass"}
MISMATCH = Mismatch(
    output="out",
    shape=(2,),
    index=(1,),
    got="nan",
    expected="1",
    bound=0.1,
    wrong=1,
    total=2,
    where="é",
)
WHOLE = results(
    check(status=Status.FAIL, axes={"n": 1, "causal": True, "scale": 0.5}, mismatch=MISMATCH),
    bench([1e-6, 2e-6], bytes=8, rounds_s=(1e-6,), clocks={"sm_mhz": 1980}),
    commit="abc",
    shard=(1, 2),
)


def read(tmp_path, content):
    file = tmp_path / "results.jsonl"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_results(file)


def whole_text():
    return "".join(to_line(record) + "\n" for record in (WHOLE.run, *WHOLE.verdicts))


def test_what_was_written_is_read_from_a_folder_or_a_file(tmp_path):
    store(tmp_path, WHOLE)
    for path in (tmp_path, tmp_path / "results.jsonl"):
        assert read_results(path) == replace(WHOLE, source=str(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\n\n"])
def test_byte_order_marks_and_line_ends_change_nothing(tmp_path, encoding, line_end):
    text = whole_text().replace("\\u00e9", "é").replace("\n", line_end)
    assert replace(read(tmp_path, text.encode(encoding)), source="") == WHOLE


def test_a_file_cut_at_any_byte_opens_up_to_its_last_whole_line(tmp_path):
    content = whole_text().replace("\\u00e9", "é").encode()
    for cut in range(content.index(b"\n") + 1, len(content)):
        ends_whole = b"\n" in content[cut - 1 : cut + 1]
        opened = read(tmp_path, content[:cut])
        assert opened.verdicts == WHOLE.verdicts[: content[: cut + 1].count(b"\n") - 1]
        assert ["cut off" in warning for warning in opened.warnings] == [True] * (not ends_whole)


def test_the_fewest_fields_are_enough_and_later_additions_are_ignored(tmp_path):
    run = {"kind": "run", "schema": 1, "commit": 7, "versions": [], "backends": {"b": "H100"}}
    timed = CHECK | {"kind": "bench", "samples_s": [1, 3, 2], "bytes": 8.0, "colour": "red"}
    opened = read(tmp_path, "\n".join(map(json.dumps, [run, CHECK, {"kind": "later"}, timed])))
    assert opened.run == Run(backends={"b": Device(device="H100")})
    assert [verdict.kind for verdict in opened.verdicts] == ["check", "bench"]
    assert (opened.benches[0].median_s, opened.benches[0].bytes) == (2.0, 8)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff \r\n", "is empty"),
        ("op,case\ngelu,a\n", "not a kernelgauge results file"),
        (b"\x89PNG\r\n\x1a\n\0\0\xff", "not a kernelgauge results file"),
        ('{"benchmarks": []}', "not a kernelgauge results file"),
        ('{"kind": "run", "sche', "not a kernelgauge results file"),
        ("[" * 100_000, "nested too deeply"),
        ('{"kind": "run"}', "no schema number.*missing"),
        ('{"kind": "run", "schema": 2}', "newer schema 2.*upgrade"),
        (f"{RUN}\n{RUN}\n", "line 2: starts a second run"),
        (f"{RUN}\n[1]\n", "line 2: is not a record"),
        (f'{RUN}\n{{"kind": "che\n{json.dumps(CHECK)}\n', "line 2: is not JSON"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(ResultsError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ('"ratio": NaN', "holds NaN"),
        ('"ratio": 1e999', "ratio must be a finite number"),
        ('"ratio": true', "ratio must be a number"),
        ('"bytes": 1' + "0" * 400, "bytes must be a number below"),
        ('"status": "fine"', "status must be one of pass, fail"),
        ('"op": null', "op is missing"),
        ('"axes": {"n": [1]}', "axes.n must be"),
        ('"mismatch": {}', "mismatch.output is missing"),
        ('"samples_s": [1, 0]', "samples_s must be a positive time"),
        ('"median_s": -1', "median_s must be a positive time"),
    ],
    ids=range(10),
)
def test_a_bad_field_is_named_with_its_line(tmp_path, field, message):
    line = json.dumps(CHECK | {"kind": "bench"})[:-1] + f", {field}}}"
    with pytest.raises(ResultsError, match=f"line 2: {message}"):
        read(tmp_path, f"{RUN}\n{line}")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_LINE_CHARACTERS", "MAX_LINES"])
def test_each_size_limit_is_stated(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(reading, limit, 2)
    with pytest.raises(ResultsError, match="the limit is"):
        read(tmp_path, whole_text())


def test_a_missing_file_and_a_pipe_are_refused_without_waiting(tmp_path):
    with pytest.raises(ResultsError, match=r"results\.jsonl does not exist"):
        read_results(tmp_path)
    os.mkfifo(tmp_path / "results.jsonl")
    with pytest.raises(ResultsError, match="not a regular file"):
        read_results(tmp_path)


def test_a_lone_surrogate_becomes_printable(tmp_path):
    opened = read(tmp_path, RUN + "\n" + json.dumps(CHECK | {"reason": "a\ud800"}))
    assert opened.checks[0].reason == "a?"


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.sampled_from(sorted(Bench.__dataclass_fields__)), ANY_JSON)
def test_any_value_in_any_field_is_refused_or_can_be_written_again(name, value):
    try:
        record = decode(Bench, CHECK | {name: value})
    except DecodeError as error:
        refused = error.path[0]
    else:
        assert decode(Bench, json.loads(to_json(record))) == record
        return
    assert refused == name
