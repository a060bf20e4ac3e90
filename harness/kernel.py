"""A function registered for an op: what its signature says that it takes, and calling it."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from kernelgauge.errors import UsageError
from kernelgauge.op import Needs, Op
from kernelgauge.references.formats import BLOCK_FORMATS, DTYPES
from kernelgauge.references.precision import Precision

Declaration = Precision | Callable[..., Precision]

_ALL_DTYPES = (*DTYPES, *BLOCK_FORMATS)


@dataclass(frozen=True)
class Kernel:
    op: Op[Any]
    function: Callable[..., Any]
    dtypes: frozenset[str]
    options: frozenset[str]
    takes_out: bool
    declaration: Declaration

    @classmethod
    def of(
        cls,
        op: Op[Any],
        function: Callable[..., Any],
        dtypes: Iterable[str] | None,
        declaration: Declaration,
    ) -> "Kernel":
        """Raises `UsageError` if the function, the dtypes or the declaration do not fit the op."""
        listed = _ALL_DTYPES if dtypes is None else [dtypes] if isinstance(dtypes, str) else dtypes
        accepted = frozenset(listed)
        if strange := sorted(map(str, accepted - set(_ALL_DTYPES))):
            raise UsageError(f"no dtype is named {strange[0]!r}; use {', '.join(_ALL_DTYPES)}")
        if not isinstance(declaration, Precision) and not callable(declaration):
            raise UsageError(f"precision is a kg.Precision(...), not {declaration!r}")
        named = _keywords(op, function)
        return cls(op, function, accepted, named - {"out"}, "out" in named, declaration)

    def objection(self, needs: Needs) -> str | None:
        if dtypes := sorted(needs.dtypes - self.dtypes):
            return f"the kernel does not list the dtype {', '.join(dtypes)}"
        if options := sorted(needs.options - self.options):
            return f"the kernel does not name the option {', '.join(options)}"
        return None

    def precision(self, arguments: Mapping[str, Any]) -> Precision:
        if isinstance(self.declaration, Precision):
            return self.declaration
        names = inspect.signature(self.declaration).parameters
        return self.declaration(**{name: arguments[name] for name in names})

    def bind(self, arguments: Mapping[str, Any], out: Any) -> Callable[[], Any]:
        operands = [arguments[name] for name in self.op.operands]
        keywords = {name: arguments[name] for name in self.options}
        if self.takes_out:
            keywords["out"] = out
        return lambda: self.function(*operands, **keywords)


def _keywords(op: Op[Any], function: Callable[..., Any]) -> frozenset[str]:
    """The options that a function names, and `out`. Operands go by position, under any names."""

    def misfit(problem: str) -> UsageError:
        name = getattr(function, "__name__", "the kernel")
        return UsageError(
            f"{name} {problem}. Expected {op.signature}, with any of those options, "
            "and `out` if it fills its output"
        )

    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        raise misfit("has no signature to read, so wrap it in a Python function") from None
    allowed = [*op.options, "out"]
    named = frozenset(signature.parameters.keys() & allowed)
    by_name = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    for parameter in by_name[len(op.operands) :]:
        if parameter.name in allowed or parameter.kind is parameter.VAR_POSITIONAL:
            continue
        # With a default it is the kernel's own, such as a block size, unless it is a misspelling.
        near = get_close_matches(parameter.name, sorted(set(allowed) - named), 1, cutoff=0.8)
        if near or parameter.default is parameter.empty:
            hint = f" (did you mean {near[0]}?)" if near else ""
            raise misfit(f"takes {parameter.name!r}, which {op.name} does not have{hint}")
    try:
        signature.bind(*op.operands, **dict.fromkeys(named))
    except TypeError:
        raise misfit(f"does not start with the operands {', '.join(op.operands)}") from None
    return named
