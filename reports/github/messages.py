"""The Markdown that the workflows post."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kernelgauge.reports.comparison_markdown import comparison_markdown
from kernelgauge.reports.findings import Finding, findings
from kernelgauge.reports.github.command import USAGE
from kernelgauge.reports.github.errors import Refusal
from kernelgauge.reports.github.evidence import Evidence, Leg
from kernelgauge.reports.github.plan import Plan
from kernelgauge.reports.markdown import code, escape, table
from kernelgauge.reports.results import Status

# GitHub allows a comment 65,536 characters. Counting bytes is safe however it counts those.
LONGEST_COMMENT_BYTES = 60_000
# The longest tables that fit are used, so that no kind of finding crowds out another.
_ROW_LIMITS = (25, 10, 3, 1, 0)
_LONGEST_COMMAND = 1000


def refused(refusal: Refusal) -> str:
    return f"Nothing was run. {escape(str(refusal), limit=600)}\n\n```\n{USAGE}\n```"


def running(commit: str, run_url: str) -> str:
    return f"## kernelgauge: running\n\nTesting {commit}. [Follow the run]({run_url})."


def broken(commit: str, run_url: str) -> str:
    return f"## kernelgauge: failed\n\nThe report on {commit} broke off. [See why]({run_url})."


def headline(evidence: Evidence) -> str:
    """One short line, with no text from the results."""
    if evidence.passed:
        verdicts = (verdict for leg in evidence.legs for verdict in leg.verdicts)
        return f"{_cases(sum(verdict.status is Status.PASS for verdict in verdicts))} passed"
    faults = {
        f"{_cases(evidence.failures)} failed": evidence.failures,
        "a regression against the base": evidence.regressed,
        "the run is incomplete": evidence.problems,
    }
    return "; ".join(text for text, applies in faults.items() if applies)


def verdict(
    evidence: Evidence, plan: Plan, run_url: str, report_url: str = "", head: str = ""
) -> str:
    """The whole result, within the size of a comment. `head` is the pull request's, by now."""
    opening = "\n\n".join(_opening(evidence, plan, run_url, report_url, head))
    found = [
        (leg, [one for one in findings(leg.verdicts) if one.status.is_failure])
        for leg in evidence.legs
    ]
    for most_rows in _ROW_LIMITS:
        text = "\n\n".join([opening, *_details(evidence, found, most_rows)])
        if len(text.encode()) <= LONGEST_COMMENT_BYTES:
            return text
    return opening


def _cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count:,} cases"


def _opening(
    evidence: Evidence, plan: Plan, run_url: str, report_url: str, head: str
) -> Iterator[str]:
    yield f"## kernelgauge: {headline(evidence)}"
    against = f" against the merge base {plan.base}" if plan.base else ""
    narrowed = f", only {code(plan.selectors)}" if plan.selectors else ""
    report = f"[Report]({report_url}) · " if report_url else ""
    yield f"Tested {plan.commit}{against}{narrowed}. {report}[Logs]({run_url})"
    if head and head != plan.commit:
        yield f"> The pull request has since moved to {head}, which this run did not test."
    yield table(["Runner", *(status.capitalize() for status in Status)], map(_row, evidence.legs))


def _row(leg: Leg) -> list[str]:
    counts = Counter(verdict.status for verdict in leg.verdicts)
    return [code(leg.runner), *(f"{counts[status]:,}" for status in Status)]


def _details(
    evidence: Evidence, found: Sequence[tuple[Leg, Sequence[Finding]]], most_rows: int
) -> Iterator[str]:
    if problems := evidence.problems:
        yield "### Why the run is incomplete"
        yield from _listed([f"- {escape(one)}" for one in problems[:most_rows]], len(problems))
    for leg, failures in found:
        if failures or leg.comparison:
            yield f"## On {code(leg.runner)}"
        if failures:
            yield "### Failures"
            yield from _listed([_finding(one) for one in failures[:most_rows]], len(failures))
        if leg.comparison:
            yield comparison_markdown(leg.comparison, most_rows).rstrip()


def _listed(items: Sequence[str], total: int) -> Iterator[str]:
    if items:
        yield "\n".join(items)
    if total > len(items):
        yield f"{total - len(items):,} more do not fit here. The report has them."


def _finding(finding: Finding) -> str:
    example = finding.example
    condition = f", {escape(finding.condition)}" if finding.condition else ""
    lines = [
        f"- {code(finding.op)} on {code(finding.backend)}: "
        f"{escape(finding.fault or finding.status)} in {_cases(len(finding.checks))}{condition}",
        f"  - Smallest: {code(example.case)} {escape(example.reason or '')}",
    ]
    if example.rerun:
        lines.append(f"  - Rerun: {code(example.rerun, _LONGEST_COMMAND)}")
    return "\n".join(lines)
