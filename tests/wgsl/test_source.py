import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge.wgsl.source import expand


def expanded(folder, text, **names):
    (folder / "main.wgsl").write_bytes(text.encode())
    return [line.text.strip() for line in expand([folder / "main.wgsl"], names)]


@pytest.mark.parametrize(("mask", "kept"), [(None, "none"), ("bool", "flags"), ("f16", "numbers")])
def test_one_branch_is_kept(tmp_path, mask, kept):
    text = "#if !mask\nnone\n#elif mask == bool  // why\nflags\n#else\nnumbers\n#endif"
    assert expanded(tmp_path, text, mask=mask) == [kept]


def test_repeats_nest_and_substitute(tmp_path):
    text = "\ufeff#for name in a, b\r\n#for i in N\r\n${name}_$i // $nothing\r\n#endfor\r\n#endfor"
    assert expanded(tmp_path, text, N=2) == ["a_0", "a_1", "b_0", "b_1"]


def test_a_file_is_included_once_even_in_a_cycle(tmp_path):
    (tmp_path / "part.wgsl").write_text('#include "main.wgsl"\npart')
    text = '#include "$NAME.wgsl"\n#include "part.wgsl"\nmain'
    assert expanded(tmp_path, text, NAME="part") == ["part", "main"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("#if N", "has no #endif"),
        ("#endfor", "unexpected #endfor"),
        ("#define X", "unexpected #define"),
        ("let x = $M;", "M is not a constant"),
        ('#include "absent.wgsl"', "no file absent.wgsl"),
        ("#if N > 1\n#endif", "a condition is"),
        ("#for i in 99999999\n#endfor", "must be from 0 to 1024"),
    ],
)
def test_a_bad_directive_is_reported_at_its_line(tmp_path, line, message):
    with pytest.raises(kg.CompileError, match=rf"main\.wgsl:2: .*{message}"):
        expanded(tmp_path, f"// first\n{line}", N=1)


def nested(children):
    """Pairs of a text and the lines that it must expand to."""
    return st.one_of(
        st.tuples(children, children).map(lambda p: (f"{p[0][0]}\n{p[1][0]}", p[0][1] + p[1][1])),
        st.tuples(children, st.integers(0, 2)).map(
            lambda p: (f"#for i in {p[1]}\n{p[0][0]}\n#endfor", p[0][1] * p[1])
        ),
        st.tuples(children, children, st.booleans()).map(
            lambda p: (f"#if {'!' * p[2]}YES\n{p[0][0]}\n#else\n{p[1][0]}\n#endif", p[p[2]][1])
        ),
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.recursive(st.sampled_from("abc").map(lambda word: (word, [word])), nested, max_leaves=8))
def test_any_nesting_of_blocks_expands_as_written(tmp_path_factory, example):
    text, lines = example
    assert expanded(tmp_path_factory.mktemp("source"), text, YES=True) == lines
