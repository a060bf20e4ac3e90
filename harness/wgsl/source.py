"""WGSL's missing preprocessor: includes, conditions and unrolling, with each line's origin kept."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from kernelgauge.errors import CompileError

Constant = bool | int | float | str | None

INCLUDE_FOLDER = Path(__file__).with_name("include")
MAX_REPEATS = 1024

_DIRECTIVE = re.compile(r"\s*#(\w*)\s*(.*?)\s*(?://.*)?$")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_CONDITION = re.compile(r"(!?)(\w+)|(\w+)\s*(==|!=)\s*(\w+)")


@dataclass(frozen=True)
class Line:
    file: str
    number: int
    text: str

    def error(self, message: str) -> CompileError:
        return CompileError(f"{self.file}:{self.number}: {message}\n    {self.text.strip()}")


def expand(paths: Sequence[Path], names: Mapping[str, Constant]) -> list[Line]:
    """The files' lines with every directive carried out. A file is included once at most."""
    expander = _Expander()
    return [line for path in paths for line in expander.file(path, names)]


def generated(text: str) -> list[Line]:
    return [Line("<generated>", number, line) for number, line in enumerate(text.split("\n"), 1)]


def locate(message: str, lines: Sequence[Line]) -> str:
    """The compiler's message about the expanded text, restated with the real files and lines."""

    def origin(number: str) -> Line:
        return lines[min(int(number), len(lines)) - 1]

    def position(match: re.Match[str]) -> str:
        line = origin(match[1])
        return f"┌─ {line.file}:{line.number}"

    def gutter(match: re.Match[str]) -> str:
        return f"{origin(match[1]).number} │".rjust(len(match[0]))

    message = message[max(message.find("Shader "), 0) :].strip()
    message = re.sub(r"┌─ \S*?:(\d+):\d+", position, message)
    return re.sub(r"^ *(\d+) │", gutter, message, flags=re.MULTILINE)


@functools.cache
def _read(path: Path) -> list[Line]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise CompileError(f"cannot read the shader {path}: {error}") from error
    return [Line(str(path), number, line) for number, line in enumerate(text.split("\n"), 1)]


class _Expander:
    def __init__(self) -> None:
        self._included: set[Path] = set()

    def file(self, path: Path, names: Mapping[str, Constant]) -> Iterator[Line]:
        if (resolved := path.resolve()) not in self._included:
            self._included.add(resolved)
            yield from self._block(_read(resolved), names)

    def _block(self, lines: Sequence[Line], names: Mapping[str, Constant]) -> Iterator[Line]:
        index = 0
        while index < len(lines):
            line = _substitute(lines[index], names)
            word, argument = _directive(line)
            if word is None:
                yield line
            elif word == "include":
                yield from self.file(_find(line, argument), names)
            elif word == "if":
                marks = _marks(lines, index, "if")
                for start, end in pairwise(marks):
                    if _holds(_substitute(lines[start], names), names):
                        yield from self._block(lines[start + 1 : end], names)
                        break
                index = marks[-1]
            elif word == "for":
                end = _marks(lines, index, "for")[-1]
                variable, values = _repeats(line, argument, names)
                for value in values:
                    yield from self._block(lines[index + 1 : end], {**names, variable: value})
                index = end
            else:
                raise line.error(f"unexpected #{word}; a block starts with #if or #for")
            index += 1


def _directive(line: Line) -> tuple[str | None, str]:
    match = _DIRECTIVE.match(line.text)
    return (match[1], match[2]) if match else (None, "")


def _substitute(line: Line, names: Mapping[str, Constant]) -> Line:
    code = line.text.partition("//")[0]
    if "$" not in code:
        return line
    text = _VARIABLE.sub(lambda match: _text(_look_up(line, match[1] or match[2], names)), code)
    return replace(line, text=text)


def _text(value: Constant) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _look_up(line: Line, name: str, names: Mapping[str, Constant]) -> Constant:
    if name not in names:
        raise line.error(f"{name} is not a constant or an array; there are {', '.join(names)}")
    return names[name]


def _find(line: Line, argument: str) -> Path:
    name = argument.strip('"')
    for folder in (Path(line.file).parent, INCLUDE_FOLDER):
        if (folder / name).is_file():
            return folder / name
    raise line.error(f"no file {name} beside this one or among kernelgauge's includes")


def _marks(lines: Sequence[Line], start: int, kind: str) -> list[int]:
    """Where a block opens, where its branches begin, and where it closes."""
    marks = [start]
    depth = 0
    for index in range(start + 1, len(lines)):
        word = _directive(lines[index])[0]
        if word == kind:
            depth += 1
        elif word == f"end{kind}":
            if depth == 0:
                return [*marks, index]
            depth -= 1
        elif depth == 0 and kind == "if" and word in ("elif", "else"):
            marks.append(index)
    raise lines[start].error(f"this #{kind} has no #end{kind}")


def _holds(line: Line, names: Mapping[str, Constant]) -> bool:
    word, argument = _directive(line)
    if word == "else":
        return True
    match = _CONDITION.fullmatch(argument)
    if match is None:
        raise line.error("a condition is NAME, !NAME, NAME == word or NAME != word")
    if match[2]:
        return bool(_look_up(line, match[2], names)) != bool(match[1])
    return (_text(_look_up(line, match[3], names)) == match[5]) == (match[4] == "==")


def _repeats(
    line: Line, argument: str, names: Mapping[str, Constant]
) -> tuple[str, Sequence[Constant]]:
    match = re.fullmatch(r"(\w+)\s+in\s+(.+)", argument)
    if match is None:
        raise line.error("a repeat is `#for NAME in COUNT` or `#for NAME in word, word`")
    variable, values = match.groups()
    if "," in values:
        return variable, [word.strip() for word in values.split(",")]
    count = int(values) if values.isdecimal() else _look_up(line, values, names)
    if not isinstance(count, int) or not 0 <= count <= MAX_REPEATS:
        raise line.error(f"the count is {count!r}, and must be from 0 to {MAX_REPEATS}")
    return variable, range(count)
