"""Turns untrusted JSON into dataclasses, checking every value against its field's annotation."""

import json
import math
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, NoReturn, TypeVar, cast, get_args, get_origin, get_type_hints

Record = TypeVar("Record")
Decoder = Callable[[Any], Any]

# Wide enough for any seed or count, and narrow enough to convert to a float.
LARGEST_INTEGER = 2**128

_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class DecodeError(ValueError):
    """A value is not what its field holds. `path` leads from the record to the value."""

    def __init__(self, problem: str, path: tuple[str, ...] = ()) -> None:
        super().__init__(f"{'.'.join(path)} {problem}".strip())
        self.problem = problem
        self.path = path


def parse_json(text: str) -> Any:
    """Strict JSON: NaN and Infinity, which Python's parser lets through, are errors."""
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except RecursionError:
        raise DecodeError("is nested too deeply") from None
    except DecodeError:
        raise
    except ValueError as error:
        raise DecodeError(f"is not JSON ({getattr(error, 'msg', error)})") from None


def decode(kind: type[Record], value: Any) -> Record:
    """A `kind` from parsed JSON. Unknown keys are ignored, and null stands for a default."""
    return cast(Record, _decoder(cast(Any, kind))(value))


def decode_leniently(kind: type[Record], value: Mapping[str, Any]) -> Record:
    """Like `decode`, but a field that does not fit takes its default. All must have one."""
    fitting = {}
    for name, item in value.items():
        try:
            decode(kind, {name: item})
        except DecodeError:
            continue
        fitting[name] = item
    return decode(kind, fitting)


def _refuse_constant(name: str) -> NoReturn:
    raise DecodeError(f"holds {name}, which is not strict JSON")


def _refuse(value: Any, expected: str) -> NoReturn:
    raise DecodeError(f"must be {expected}, not {reprlib.repr(value)}")


def _inside(name: str, decoder: Decoder, value: Any) -> Any:
    try:
        return decoder(value)
    except DecodeError as error:
        raise DecodeError(error.problem, (name[:40], *error.path)) from None


@cache
def _decoder(hint: Any) -> Decoder:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        options = tuple(option for option in arguments if option is not NoneType)
        present = _decoder(options[0]) if len(options) == 1 else _scalar(options)
        if NoneType in arguments:
            return lambda value: None if value is None else present(value)
        return present
    if origin is tuple:
        return _sequence(_decoder(arguments[0]))
    if origin is Mapping:
        return _mapping(_decoder(arguments[1]))
    if is_dataclass(hint):
        return _record(hint)
    if issubclass(hint, Enum):
        return _choice(hint)
    return _scalar((hint,))


def _text(value: str) -> str:
    # JSON can spell a lone surrogate, which no page or terminal can then encode.
    return value if value.isascii() else value.encode("utf-8", "replace").decode()


def _scalar(types: tuple[type, ...]) -> Decoder:
    def read(value: Any) -> Any:
        found = type(value)
        if found is float and not math.isfinite(value):
            _refuse(value, "a finite number")
        if found is int and abs(value) > LARGEST_INTEGER:
            _refuse(value, "a number below 2^128")
        if found in types:
            return _text(value) if found is str else value
        if found is int and float in types:
            return float(value)
        if found is float and int in types and value.is_integer():
            return read(int(value))
        return _refuse(value, " or ".join(_NAMES[option] for option in types))

    return read


def _choice(kind: type[Enum]) -> Decoder:
    members = {member.value: member for member in kind}

    def read(value: Any) -> Enum:
        if not isinstance(value, str) or value not in members:
            _refuse(value, "one of " + ", ".join(members))
        return members[value]

    return read


def _sequence(element: Decoder) -> Decoder:
    def read(value: Any) -> tuple[Any, ...]:
        if not isinstance(value, list):
            _refuse(value, "a list")
        return tuple(map(element, value))

    return read


def _mapping(element: Decoder) -> Decoder:
    def read(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            _refuse(value, "an object")
        return {_text(name): _inside(name, element, item) for name, item in value.items()}

    return read


def _record(kind: Any) -> Decoder:
    hints = get_type_hints(kind)
    decoders = {field.name: _decoder(hints[field.name]) for field in fields(kind)}
    required = [
        field.name
        for field in fields(kind)
        if field.default is MISSING and field.default_factory is MISSING
    ]

    def read(value: Any) -> Any:
        if not isinstance(value, dict):
            _refuse(value, "an object")
        for name in required:
            if value.get(name) is None:
                raise DecodeError("is missing", (name,))
        given = {
            name: _inside(name, decoders[name], item)
            for name, item in value.items()
            if item is not None and name in decoders
        }
        return kind(**given)

    return read
