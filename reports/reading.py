"""Opens results files. They come from other machines and from pull requests, so none is trusted."""

import codecs
import io
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any, TextIO

from kernelgauge.reports.decoding import DecodeError, decode, decode_leniently, parse_json
from kernelgauge.reports.results import RESULTS_FILE, SCHEMA, Bench, Check, Device, Results, Run

MAX_FILE_BYTES = 512 * 2**20
MAX_LINE_CHARACTERS = 4 * 2**20
MAX_LINES = 1_000_000

# Times outside this range are mistakes, and their ratios and rates would overflow.
SHORTEST_TIME_S = 1e-15
LONGEST_TIME_S = 1e9


class ResultsError(Exception):
    """A file cannot be read as results. The message names the file, the line and the cause."""


def read_results(path: Path) -> Results:
    """The results in a folder that `run` or `bench` wrote, or in the file itself."""
    file = path / RESULTS_FILE if path.is_dir() else path
    warnings: list[str] = []
    run = None
    verdicts: list[Check] = []
    with open_text(file, MAX_FILE_BYTES) as text:
        for number, line in _lines(text, file):
            try:
                if run is None:
                    run = _run(line, file)
                elif verdict := _verdict(parse_json(line)):
                    verdicts.append(verdict)
            except DecodeError as error:
                if not _is_cut_off(line, text):
                    raise ResultsError(f"{file}, line {number}: {error}") from None
                warnings.append(f"{file} is cut off in line {number}; the lines before it are read")
    if run is None:
        raise ResultsError(f"{file} is empty: the run that made it wrote no results")
    return Results(
        run=run,
        checks=tuple(verdict for verdict in verdicts if not isinstance(verdict, Bench)),
        benches=tuple(verdict for verdict in verdicts if isinstance(verdict, Bench)),
        source=str(path),
        warnings=tuple(warnings),
    )


@contextmanager
def open_text(file: Path, max_bytes: int) -> Iterator[TextIO]:
    """A regular file of bounded size, with any byte-order mark and any line ends."""
    try:
        if not file.is_file():
            problem = "is not a regular file" if file.exists() else "does not exist"
            raise ResultsError(f"{file} {problem}")
        if (size := file.stat().st_size) > max_bytes:
            raise ResultsError(
                f"{file} is too large: {size:,} bytes, and the limit is {max_bytes // 2**20} MiB"
            )
        with file.open("rb") as raw:
            # Windows PowerShell's `>` writes UTF-16.
            wide = raw.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            # A cut can fall inside a character, and must not spoil the lines before it.
            with io.TextIOWrapper(raw, "utf-16" if wide else "utf-8-sig", "replace") as text:
                yield text
    except OSError as error:
        raise ResultsError(f"{file} cannot be read: {error.strerror}") from None


def check_schema(schema: Any, supported: int, file: Path) -> None:
    if type(schema) not in (int, float) or schema < 1:
        found = "missing" if schema is None else reprlib.repr(schema)
        raise ResultsError(f"{file} has no schema number of kernelgauge's: its schema is {found}")
    if schema > supported:
        raise ResultsError(
            f"{file} has the newer schema {schema}, and this kernelgauge reads up to schema "
            f"{supported}: upgrade kernelgauge"
        )


def _lines(text: TextIO, file: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise ResultsError(
                f"{file}, line {number}: too long; the limit is {MAX_LINE_CHARACTERS:,} characters"
            )
        if number > MAX_LINES:
            raise ResultsError(f"{file} is too large: the limit is {MAX_LINES:,} lines")
        if line.strip():
            yield number, line


def _is_cut_off(line: str, rest: TextIO) -> bool:
    """Whether this is a last line that stops short. An editor may have added a line end to it."""
    if line.endswith("\n") and (line.rstrip().endswith("}") or not line.startswith("{")):
        return False
    try:
        parse_json(line)
    except DecodeError as error:
        return error.problem.startswith("is not JSON") and not rest.read(4096).strip()
    return False


def _run(line: str, file: Path) -> Run:
    foreign = f"{file} is not a kernelgauge results file: its first line"
    try:
        record = parse_json(line)
    except DecodeError as error:
        raise ResultsError(f"{foreign} {error}") from None
    if not isinstance(record, dict) or record.get("kind") != Run.kind:
        raise ResultsError(f'{foreign} is not a record with "kind": "run"')
    check_schema(record.get("schema"), SCHEMA, file)
    # The rest only describes the run, and is not worth refusing its results for.
    return replace(decode_leniently(Run, record), backends=_devices(record.get("backends")))


def _devices(backends: Any) -> dict[str, Device]:
    if not isinstance(backends, dict):
        return {}
    return {
        decode(str, name): decode_leniently(
            Device, described if isinstance(described, dict) else {"device": described}
        )
        for name, described in backends.items()
    }


def _verdict(record: Any) -> Check | None:
    """A check or a benchmark. None for a kind of record that a later version added."""
    if not isinstance(record, dict) or not isinstance(record.get("kind"), str):
        raise DecodeError('is not a record with a "kind"')
    if record["kind"] == Run.kind:
        raise DecodeError("starts a second run; keep each run in a file of its own")
    if record["kind"] == Check.kind:
        return decode(Check, record)
    if record["kind"] == Bench.kind:
        return _with_valid_times(decode(Bench, record))
    return None


def _with_valid_times(bench: Bench) -> Bench:
    stated = () if bench.median_s is None else (bench.median_s,)
    times = {"median_s": stated, "samples_s": bench.samples_s, "rounds_s": bench.rounds_s}
    for name, values in times.items():
        for value in values:
            if not SHORTEST_TIME_S <= value <= LONGEST_TIME_S:
                raise DecodeError(f"must be a positive time in seconds, not {value}", (name,))
    if bench.median_s is None and bench.samples_s:
        return replace(bench, median_s=median(bench.samples_s))
    return bench
