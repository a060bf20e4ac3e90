"""Whatever the text, a Markdown parser must find nothing in it but text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kernelgauge.reports.markdown import code, escape, one_line, table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()|~#!<>&-+=.1 a\n\r\x1b", "<b>", "&lt;", "```", "1. ", "1) ", "    "]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join).filter(one_line)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def inlines(markdown):
    return [token.children for token in PARSER.parse(markdown) if token.type == "inline"]


@seeded
@given(TEXTS)
def test_escaped_text_is_one_plain_paragraph(text):
    opening, inline, _ = PARSER.parse(escape(text))
    assert opening.type == "paragraph_open"
    assert [child.type for child in inline.children] == ["text"]
    assert inline.children[0].content.replace("\u2060", "") == one_line(text)


@seeded
@given(TEXTS)
def test_text_stays_in_its_own_cell(text):
    cells = inlines(table("ABC", [[escape(text), code(text), "end"]]))[3:]
    assert [[child.type for child in cell] for cell in cells] == [
        ["text"],
        ["code_inline"],
        ["text"],
    ]
    assert cells[2][0].content == "end"


@seeded
@given(TEXTS)
def test_code_can_be_copied_as_it_was(text):
    ((span,),) = inlines(code(text))
    assert (span.type, span.content) == ("code_inline", one_line(text))


@pytest.mark.parametrize("link", ["@team", "#12", "GH-12", "https://a.example", "www.a.example"])
def test_nothing_that_github_links_survives(link):
    ((text,),) = inlines(escape(link))
    assert link not in text.content


def test_long_text_is_cut_and_control_codes_go():
    assert one_line("a\x1b[2J\u202eb") == "a [2J b"
    assert one_line("x" * 10**6, limit=4) == "xxx…"
