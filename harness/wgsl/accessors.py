"""The WGSL text of `load_x`, `store8_out` and the rest, for one array's dtype and binding.

Every accessor is built on 32-bit words. A vector accessor moves whole words when its array is
aligned, and otherwise shifts them into place or goes one element at a time, so a kernel is written
once.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from kernelgauge.references.formats import DTYPES, FLOATS

# Stands for the dtype of an array that is decoded by a switch, so that one variant serves all.
ANY_DTYPE = "any"
# What that switch is given, in `Layout.format`. from_any in formats.wgsl has the same numbers.
FORMAT_CODES = {"f32": 0, "f16": 1, "bf16": 2, "e4m3": 3, "e5m2": 4, "u8": 5, "bool": 5}

_CALL = re.compile(r"\b(store_bits|store|load|bits)(4|8|16|)_(\w+)\s*\(")
_WORD_TYPES = {1: "u32", 2: "vec2u", 4: "vec4u"}


@dataclass(frozen=True)
class Usage:
    """The widths at which a shader reads and writes an array. One element is width 1."""

    loads: frozenset[int] = frozenset()
    stores: frozenset[int] = frozenset()

    @property
    def vector_widths(self) -> frozenset[int]:
        return (self.loads | self.stores) - {1}


def find_usage(code: str, names: Iterable[str]) -> dict[str, Usage]:
    calls = _CALL.findall(code)

    def widths(name: str, *verbs: str) -> frozenset[int]:
        return frozenset(int(size or 1) for verb, size, of in calls if of == name and verb in verbs)

    return {
        name: Usage(widths(name, "load", "bits"), widths(name, "store", "store_bits"))
        for name in names
    }


@dataclass(frozen=True)
class Binding:
    """A storage binding, declared as an array of chunks of 1, 2 or 4 words."""

    index: int
    chunk_words: int
    written: bool
    # Stores narrower than a word share it with other threads, or with bytes that must not change.
    atomic: bool

    def declaration(self) -> str:
        access = "read_write" if self.written else "read"
        chunk = "atomic<u32>" if self.atomic else _WORD_TYPES[self.chunk_words]
        return (
            f"@group(0) @binding({self.index}) "
            f"var<storage, {access}> buffer{self.index}: array<{chunk}>;"
        )

    def chunk(self, index: str) -> str:
        return f"buffer{self.index}[{index}]"

    def word(self, index: str) -> str:
        if self.chunk_words == 1:
            return self.chunk(index)
        shift = self.chunk_words.bit_length() - 1
        return f"{self.chunk(f'{index} >> {shift}u')}[{index} & {self.chunk_words - 1}u]"

    def read(self, place: str) -> str:
        return f"atomicLoad(&{place})" if self.atomic else place

    def write(self, place: str, value: str) -> str:
        return f"atomicStore(&{place}, {value});" if self.atomic else f"{place} = {value};"


@dataclass(frozen=True)
class Accessors:
    name: str
    dtype: str
    usage: Usage
    aligned: bool
    binding: Binding
    # Whether adjacent elements that are not aligned get a path of their own: longer, but faster.
    shifts_runs: bool
    # Whether a load that is switched off reads the binding's start and discards it, with no branch.
    selects: bool

    def code(self) -> str:
        if self.dtype == ANY_DTYPE:
            return self._indexing() + self._switched_load()
        parts = [self._indexing(), self._scalar_loads()]
        parts += [self._vector_loads(width) for width in sorted(self.usage.loads - {1})]
        if 1 in self.usage.stores or (self.usage.stores and not self.aligned):
            parts.append(self._scalar_stores())
        parts += [self._vector_stores(width) for width in sorted(self.usage.stores - {1})]
        return "\n".join(parts)

    @property
    def _per_word(self) -> int:
        return 4 // DTYPES[self.dtype].itemsize

    @property
    def _bits(self) -> int:
        return 32 // self._per_word

    @property
    def _scalar(self) -> str:
        return "f32" if self.dtype in FLOATS else "i32" if self.dtype == "i32" else "u32"

    def _vector(self, width: int) -> str:
        if width == 4:
            return f"vec4<{self._scalar}>"
        if self.dtype in FLOATS:
            return f"mat{width // 4}x4f"
        return f"array<vec4<{self._scalar}>, {width // 4}>"

    def _indexing(self) -> str:
        name = self.name
        return f"""
const {name}_is_aligned = {str(self.aligned).lower()};
fn at_{name}(index: vec4u) -> u32 {{ return {name}.offset + dot(index, {name}.stride); }}
fn row_{name}(row: u32) -> u32 {{ return at_{name}(unravel_row(row, {name}.shape)); }}"""

    def _scalar_loads(self) -> str:
        name = self.name
        return f"""
fn word_{name}(index: u32) -> u32 {{ return {self.binding.read(self.binding.word("index"))}; }}
fn bits_{name}(index: u32) -> u32 {{
    let word = word_{name}(index >> {self._per_word // 2}u);
    return (word >> ((index & {self._per_word - 1}u) * {self._bits}u)) & {2**self._bits - 1}u;
}}
fn load_{name}(index: u32) -> {self._scalar} {{ return from_{self.dtype}(bits_{name}(index)); }}"""

    def _switched_load(self) -> str:
        return f"""
fn load_{self.name}(index: u32) -> f32 {{
    let format = params.{self.name}.format;
    let level = u32(format > 0u) + u32(format > 2u);  // log2 of the elements in a word
    let number = index >> level;
    let word = {self.binding.read(self.binding.word("number"))};
    return from_any(word >> ((index << (5u - level)) & 31u), format);
}}"""

    def _scalar_stores(self) -> str:
        name = self.name
        place = self.binding.word("word")
        if self._per_word == 1:
            write = self.binding.write(place, "bits")
        else:
            mask = f"{2**self._bits - 1}u"
            write = f"""let shift = (index & {self._per_word - 1}u) * {self._bits}u;
    atomicAnd(&{place}, ~({mask} << shift));
    atomicOr(&{place}, (bits & {mask}) << shift);"""
        return f"""
fn store_bits_{name}(index: u32, bits: u32) {{
    let word = index >> {self._per_word // 2}u;
    {write}
}}
fn store_{name}(index: u32, value: {self._scalar}) {{
    store_bits_{name}(index, to_{self.dtype}(value));
}}"""

    def _vector_loads(self, width: int) -> str:
        name, words = self.name, width // self._per_word
        body = self._load_chunks(width) if self.aligned else self._gather(width)
        step = 4 // self._per_word
        quads = ", ".join(
            f"from4_{self.dtype}({_listed('words', start, step)})"
            for start in range(0, words, step)
        )
        return f"""
fn bits{width}_{name}(row: u32, column: u32) -> array<u32, {words}> {{
    var words = array<u32, {words}>();
    {body}
    return words;
}}
fn load{width}_{name}(row: u32, column: u32) -> {self._vector(width)} {{
    let words = bits{width}_{name}(row, column);
    return {self._vector(width)}({quads});
}}"""

    def _first_chunk(self) -> str:
        shift = (self._per_word * self.binding.chunk_words).bit_length() - 1
        return f"let first = (row + column) >> {shift}u;"

    def _load_chunks(self, width: int) -> str:
        size = self.binding.chunk_words
        lines = [
            f"let inside = column < {self.name}.shape.w;",
            "{" if self.selects else "if inside {",
            self._first_chunk(),
        ]
        for chunk in range(width // self._per_word // size):
            if self.selects:
                value = self.binding.chunk(f"select(0u, first, inside) + {chunk}u")
                value = f"select({_WORD_TYPES[size]}(), {value}, inside)"
            else:
                value = self.binding.read(self.binding.chunk(f"first + {chunk}u"))
            lines.append(f"let chunk{chunk} = {value};")
            for part in range(size):
                word = f"chunk{chunk}[{part}]" if size > 1 else f"chunk{chunk}"
                lines.append(f"words[{chunk * size + part}] = {word};")
        return "\n    ".join([*lines, "}"])

    def _elements_left(self, width: int) -> str:
        """A loop of this many turns is not unrolled, which would multiply the time to compile."""
        return f"min({width}u, max({self.name}.shape.w, column) - column)"

    def _gather_each(self, words: int) -> str:
        """Pushes the elements in from below, last one first, so that no index is a variable."""
        name, kept = self.name, 32 - self._bits
        lower = [f"(bits << {kept}u)", *(f"words[{i}]" for i in range(words - 1))]
        moves = [f"words[{i}] = {_moved(lower[i], f'words[{i}]', kept)};" for i in range(words)]
        count = self._elements_left(words * self._per_word)
        return f"""for (var left = {count}; left > 0u; left--) {{
        let bits = bits_{name}(row + (column + left - 1u) * {name}.stride.w);
        {" ".join(reversed(moves))}
    }}"""

    def _scatter_each(self, words: int) -> str:
        """Stores the lowest element, and moves the others down."""
        name = self.name
        higher = [*(f"rest[{i}]" for i in range(1, words)), "0u"]
        moves = [
            f"rest[{i}] = {_moved(f'rest[{i}]', higher[i], self._bits)};" for i in range(words)
        ]
        return f"""var rest = words;
    let count = {self._elements_left(words * self._per_word)};
    for (var at = column; at != column + count; at++) {{
        store_bits_{name}(row + at * {name}.stride.w, rest[0]);
        {" ".join(moves)}
    }}"""

    def _gather(self, width: int) -> str:
        words = width // self._per_word
        # An aligned run must not touch the word after it, so there its last word is read again.
        run = [f"let word{i} = word_{self.name}(first + {i}u);" for i in range(words)]
        run.append(f"let word{words} = word_{self.name}(first + {words - 1}u + min(shift, 1u));")
        run += [f"words[{i}] = shifted_word(word{i}, word{i + 1}, shift);" for i in range(words)]
        return self._run_or(width, run, self._gather_each(words))

    def _scatter(self, width: int) -> str:
        words = width // self._per_word

        def place(word: int) -> str:
            return self.binding.word(f"(first + {word}u)")

        if self._per_word == 1:
            run = [self.binding.write(place(i), f"words[{i}]") for i in range(words)]
        else:
            run = [
                "let below = (1u << shift) - 1u;",
                "if shift == 0u {",
                *(self.binding.write(place(i), f"words[{i}]") for i in range(words)),
                "} else {",
                f"atomicAnd(&{place(0)}, below);",
                f"atomicOr(&{place(0)}, words[0] << shift);",
                *(
                    self.binding.write(
                        place(i), f"shifted_word(words[{i - 1}], words[{i}], 32u - shift)"
                    )
                    for i in range(1, words)
                ),
                f"atomicAnd(&{place(words)}, ~below);",
                f"atomicOr(&{place(words)}, words[{words - 1}] >> (32u - shift));",
                "}",
            ]
        return self._run_or(width, run, self._scatter_each(words))

    def _run_or(self, width: int, run: list[str], otherwise: str) -> str:
        """`run` for adjacent elements, which start `shift` bits into word `first`."""
        if not self.shifts_runs:
            return otherwise
        lines = [
            f"if {self.name}.stride.w == 1u && column + {width}u <= {self.name}.shape.w {{",
            f"let first = (row + column) >> {self._per_word // 2}u;",
            f"let shift = ((row + column) & {self._per_word - 1}u) * {self._bits}u;",
        ]
        return "\n    ".join([*lines, *run, "} else {", otherwise, "}"])

    def _vector_stores(self, width: int) -> str:
        name, words = self.name, width // self._per_word
        body = self._store_chunks(width) if self.aligned else self._scatter(width)
        quads = ["values"] if width == 4 else [f"values[{quad}]" for quad in range(width // 4)]
        encode = " ".join(
            f"let quad{index} = to4_{self.dtype}({quad});" for index, quad in enumerate(quads)
        )
        encoded = ", ".join(
            _listed(f"quad{index}", 0, 4 // self._per_word) for index in range(len(quads))
        )
        return f"""
fn store_bits{width}_{name}(row: u32, column: u32, words: array<u32, {words}>) {{
    {body}
}}
fn store{width}_{name}(row: u32, column: u32, values: {self._vector(width)}) {{
    {encode}
    store_bits{width}_{name}(row, column, array({encoded}));
}}"""

    def _store_chunks(self, width: int) -> str:
        size = self.binding.chunk_words
        lines = [f"if column < {self.name}.shape.w {{", self._first_chunk()]
        for chunk in range(width // self._per_word // size):
            value = f"{_WORD_TYPES[size]}({_listed('words', chunk * size, size)})"
            lines.append(self.binding.write(self.binding.chunk(f"first + {chunk}u"), value))
        return "\n    ".join([*lines, "}"])


def _moved(low: str, high: str, shift: int) -> str:
    """The word that starts `shift` bits, from 0 to 32, into a pair of words."""
    if shift in (0, 32):
        return high if shift else low
    return f"({low} >> {shift}u) | ({high} << {32 - shift}u)"


def _listed(array: str, start: int, count: int) -> str:
    return ", ".join(f"{array}[{index}]" for index in range(start, start + count))
