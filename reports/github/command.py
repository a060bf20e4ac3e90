"""The grammar of `/run-checks`. Whatever it lets through is safe as words of a shell command."""

import re
from dataclasses import dataclass

from kernelgauge.reports.github.errors import Refusal

COMMAND = "/run-checks"
USAGE = f"{COMMAND} [COMMIT] [op=NAME,...] [backend=NAME,...]\n{COMMAND} rerun"
LONGEST_LINE = 200

# The form is checked, not the name itself: a pull request may add an op or a backend.
NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}")
NAME_RULE = "1 to 64 letters, digits, '_', '.' or '-', with no '.' or '-' first"

_COMMIT = re.compile(r"[0-9a-fA-F]{7,40}")
_SELECTORS = ("op", "backend")


@dataclass(frozen=True)
class Command:
    rerun: bool = False
    commit: str | None = None
    selectors: tuple[tuple[str, str], ...] = ()  # sorted pairs, such as ("op", "rope")


def is_command(comment: str) -> bool:
    """Only the very start counts, so that quoting or explaining the command runs nothing."""
    return re.match(rf"{COMMAND}(\s|$)", comment) is not None


def parse_command(comment: str) -> Command:
    """Reads the first line of a comment for which `is_command` holds."""
    line = comment.partition("\n")[0].rstrip()
    if len(line) > LONGEST_LINE:
        raise Refusal(f"The command is longer than {LONGEST_LINE} characters.")
    rerun = False
    commits: set[str] = set()
    selectors: set[tuple[str, str]] = set()
    for word in line.split()[1:]:
        key, equals, names = word.partition("=")
        if word == "rerun":
            rerun = True
        elif _COMMIT.fullmatch(word):
            commits.add(word.lower())
        elif equals and key in _SELECTORS:
            selectors.update((key, _checked(key, name)) for name in names.split(","))
        else:
            raise Refusal(f"{word!r} is not a selector, a commit or 'rerun'.")
    if len(commits) > 1:
        raise Refusal("The command names more than one commit.")
    if rerun and selectors:
        raise Refusal("A rerun repeats the last run's selectors and takes none of its own.")
    return Command(rerun, next(iter(commits), None), tuple(sorted(selectors)))


def _checked(key: str, name: str) -> str:
    if not NAME.fullmatch(name):
        raise Refusal(f"{name!r} cannot be the name of any {key}: use {NAME_RULE}.")
    return name
