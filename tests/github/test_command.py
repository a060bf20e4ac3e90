import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelgauge.reports.github.command import Command, is_command, parse_command
from kernelgauge.reports.github.errors import Refusal
from kernelgauge.reports.github.plan import selector_words


@pytest.mark.parametrize(
    ("comment", "expected"),
    [
        ("/run-checks", Command()),
        ("/run-checks  \r\nop=ignored, like all later lines", Command()),
        ("/run-checks rerun", Command(rerun=True)),
        ("/run-checks\tABCDEF0", Command(commit="abcdef0")),
        (
            "/run-checks op=rope,attention backend=torch-cuda op=rope",
            Command(selectors=(("backend", "torch-cuda"), ("op", "attention"), ("op", "rope"))),
        ),
    ],
)
def test_commands(comment, expected):
    assert is_command(comment)
    assert parse_command(comment) == expected


@pytest.mark.parametrize(
    "comment", ["", "/run-checksum", "> /run-checks", "Try /run-checks", "Hi\n/run-checks"]
)
def test_a_mention_of_the_command_is_no_command(comment):
    assert not is_command(comment)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("plugin=mine.py", "not a selector"),
        ("--op rope", "not a selector"),
        ("abcdef", "not a selector"),
        ("op=", "cannot be the name"),
        ("op=rope,", "cannot be the name"),
        ("op=--plugin", "cannot be the name"),
        ("op=../rope", "cannot be the name"),
        ("op=röpe", "cannot be the name"),
        ("abcdef0 abcdef1", "more than one commit"),
        ("rerun op=rope", "takes none"),
        ("op=rope " * 40, "longer than 200"),
    ],
)
def test_refusals_name_the_cause(words, cause):
    with pytest.raises(Refusal, match=cause):
        parse_command(f"/run-checks {words}")


_PIECES = st.sampled_from([" op=", " backend=", "rope", "a", ",", "-", "."]) | st.characters()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(_PIECES, max_size=5).map("".join))
def test_whatever_is_accepted_needs_no_quoting_and_adds_no_option(tail):
    try:
        command = parse_command(f"/run-checks op=x{tail}")
    except Refusal:
        return
    words = selector_words(command.selectors).split(" ")
    assert all(shlex.quote(word) == word for word in words)
    assert set(words[::2]) <= {"--op", "--backend"}
    assert not any(name.startswith("-") for name in words[1::2])
