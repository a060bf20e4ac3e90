"""What the first job decides. The later jobs take it from there and never look the head up anew."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from kernelgauge.reports.github.command import NAME, NAME_RULE
from kernelgauge.reports.github.errors import Refusal, StepError

RUNNERS_VARIABLE = "KERNELGAUGE_RUNNERS"
MOST_RUNNERS = 16
STATUS_CONTEXT = "kernelgauge"

_EXAMPLE = '{"h100": ["self-hosted", "h100"]}'


@dataclass(frozen=True)
class Runner:
    """One leg of the matrix. Its name is also that of its folder of results."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    commit: str
    runners: tuple[Runner, ...]
    base: str = ""  # the commit to time against, if any
    selectors: str = ""  # command-line words, such as "--op rope"
    pull: int | None = None

    @property
    def context(self) -> str:
        """A narrowed run has a status of its own, so its pass cannot stand for the whole."""
        return f"{STATUS_CONTEXT} {self.selectors}".rstrip()

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        try:
            fields = json.loads(text)
            runners = (Runner(leg["name"], tuple(leg["labels"])) for leg in fields.pop("runners"))
            return cls(runners=tuple(runners), **fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StepError(f"the plan is not one that the first job wrote: {error!r}") from None


def selector_words(selectors: Iterable[tuple[str, str]]) -> str:
    return " ".join(f"--{key} {name}" for key, name in selectors)


def parse_runners(variable: str) -> tuple[Runner, ...]:
    """Reads the repository variable: a JSON object from each name to its label or labels."""
    if not variable.strip():
        raise _bad_variable("is not set, so there is no GPU to run on")
    try:
        table = json.loads(variable)
    except (ValueError, RecursionError) as error:
        raise _bad_variable(f"is not JSON ({error})") from None
    if not isinstance(table, dict) or not 1 <= len(table) <= MOST_RUNNERS:
        raise _bad_variable(f"is not an object with 1 to {MOST_RUNNERS} entries")
    return tuple(_runner(name, labels) for name, labels in table.items())


def _runner(name: str, value: object) -> Runner:
    if not NAME.fullmatch(name):
        raise _bad_variable(f"has the name {name[:80]!r}, but a name is {NAME_RULE}")
    labels = value if isinstance(value, list) else [value]
    if not labels or not all(isinstance(label, str) and label.strip() for label in labels):
        raise _bad_variable(f"gives {name} neither a label nor a list of labels")
    return Runner(name, tuple(map(str, labels)))


def _bad_variable(fault: str) -> Refusal:
    return Refusal(
        f"The repository variable {RUNNERS_VARIABLE} {fault}. "
        f"Set it in the repository's Actions settings, for example to {_EXAMPLE}."
    )
