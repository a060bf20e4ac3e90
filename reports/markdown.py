"""Puts untrusted text into GitHub's Markdown so that it stays text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

LONGEST_TEXT = 300

_WORD_JOINER = "\u2060"
_MARKUP = re.compile(r"[\\`*_\[\]()|~#!$+=-]|(?<=\d)\.(?= |$)")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# GitHub finds mentions, references, emoji and bare addresses after it has removed the escapes.
_LINK_STARTS = re.compile(r"[@#]|:(?=\S)|\bwww(?=\.)|\bGH(?=-\d)", re.IGNORECASE)


def one_line(text: str, limit: int = LONGEST_TEXT) -> str:
    """At most `limit` characters, with no line ends, control codes or changes of direction."""
    visible = "".join(
        " " if unicodedata.category(character).startswith(("C", "Z")) else character
        for character in text[: limit + 1]
    )
    return visible.strip() if len(text) <= limit else visible[: limit - 1].strip() + "…"


def escape(text: str, limit: int = LONGEST_TEXT) -> str:
    """Prose for a paragraph or a table cell. It can form no markup, link or mention."""
    unlinked = _LINK_STARTS.sub(rf"\g<0>{_WORD_JOINER}", one_line(text, limit))
    return _MARKUP.sub(r"\\\g<0>", unlinked).translate(_ENTITIES)


def code(text: str, limit: int = LONGEST_TEXT) -> str:
    """A code span, for names and commands that the reader may copy."""
    line = one_line(text, limit)
    if not line:
        return ""
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of cells that came from `escape` or `code`."""
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(text: str) -> str:
    # A bar ends a cell even inside a code span, unless an odd number of backslashes precedes it.
    return re.sub(r"(\\*)\|", lambda bar: bar[1] + ("|" if len(bar[1]) % 2 else "\\|"), text)
