"""Putting a shader's text together with its generated parts, and compiling it."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelgauge.errors import CompileError, Unsupported
from kernelgauge.wgsl.accessors import Accessors, Usage, find_usage
from kernelgauge.wgsl.context import Context, device_errors
from kernelgauge.wgsl.source import INCLUDE_FOLDER, Constant, Line, expand, generated, locate
from kernelgauge.wgsl.workgroup_memory import bytes_needed, size_check

# Pairs, since they are cache keys. The type keeps True, 1 and 1.0 apart.
Names = tuple[tuple[str, Constant, type], ...]

_PRELUDE = [INCLUDE_FOLDER / name for name in ("formats.wgsl", "index.wgsl", "entry.wgsl")]
_UNIFORM_PARAMS = "@group(0) @binding(0) var<uniform> params: Params; fn fetch_params() {}"
_STORED_PARAMS = """@group(0) @binding(0) var<storage, read> stored_params: Params;
var<private> params: Params;
fn fetch_params() { params = stored_params; }"""


def as_names(values: Mapping[str, Constant]) -> Names:
    return tuple((name, value, type(value)) for name, value in values.items())


@functools.cache
def usage_of(path: Path, names: Names, arrays: tuple[str, ...]) -> dict[str, Usage]:
    return find_usage(_without_comments(_expanded(path, names)), arrays)


@functools.cache
def bound_pipeline(
    shared: Context,
    path: Path,
    names: Names,
    accessors: tuple[Accessors, ...],
    scalars: tuple[tuple[str, str], ...],
    params_in_storage: bool,
) -> tuple[Any, Any]:
    """The pipeline and bind group layout of a shader whose bindings are generated."""
    bindings = list(dict.fromkeys(item.binding for item in accessors))
    fields = [f"{item.name}: Layout," for item in accessors]
    fields += [f"@size(16) {name}: {kind}," for name, kind in scalars]
    text = [
        _constants(names),
        f"struct Params {{ {' '.join(fields)} }}",
        _STORED_PARAMS if params_in_storage else _UNIFORM_PARAMS,
        *(binding.declaration() for binding in bindings),
        *(item.code() for item in accessors),
    ]
    lines = [*_expanded(path, names), *generated("\n".join(text))]
    if accessors:
        arrays = "|".join(item.name for item in accessors)
        layout = re.compile(rf"(?<![\w.])(?=(?:{arrays})\.(?:shape|stride|offset)\b)")
        lines = [replace(line, text=layout.sub("params.", line.text)) for line in lines]

    kinds = ["read-only-storage" if params_in_storage else "uniform"]
    kinds += ["storage" if item.written else "read-only-storage" for item in bindings]
    entries = [
        {"binding": index, "visibility": "COMPUTE", "buffer": {"type": kind}}
        for index, kind in enumerate(kinds)
    ]
    group_layout = shared.device.create_bind_group_layout(entries=entries)
    layout = shared.device.create_pipeline_layout(bind_group_layouts=[group_layout])
    return _compile(shared, path, lines, "entry", layout), group_layout


@functools.cache
def plain_pipeline(shared: Context, path: Path, names: Names, entry: str) -> tuple[Any, Any]:
    """The pipeline and bind group layout of a shader that declares its own bindings."""
    lines = expand([path], {name: value for name, value, _ in names})
    pipeline = _compile(shared, path, [*lines, *generated(_constants(names))], entry, "auto")
    return pipeline, pipeline.get_bind_group_layout(0)


@functools.cache
def _expanded(path: Path, names: Names) -> list[Line]:
    # The user's file goes first, so that it may start with `enable`.
    return expand([path, *_PRELUDE], {name: value for name, value, _ in names})


def _without_comments(lines: Sequence[Line]) -> str:
    code = "\n".join(line.text for line in lines)
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", code, flags=re.DOTALL)


def _constants(names: Names) -> str:
    lines = []
    for name, value, _ in names:
        if isinstance(value, bool):
            lines.append(f"const {name} = {str(value).lower()};")
        elif isinstance(value, int):
            lines.append(f"const {name} = {value}{'u' if value >= 0 else 'i'};")
        elif isinstance(value, float):
            lines.append(f"const {name}: f32 = {value};")
    return "\n".join(lines)


def _compile(shared: Context, path: Path, lines: Sequence[Line], entry: str, layout: Any) -> Any:
    check = size_check(_without_comments(lines), entry, shared.workgroup_bytes)
    lines = [*lines, *generated(check)]
    with _compile_errors(shared, path, lines), device_errors():
        code = "\n".join(line.text for line in lines)
        module = shared.device.create_shader_module(label=path.name, code=code)
        stage = {"module": module, "entry_point": entry}
        return shared.device.create_compute_pipeline(layout=layout, compute=stage)


@contextmanager
def _compile_errors(shared: Context, path: Path, lines: Sequence[Line]) -> Iterator[None]:
    import wgpu

    try:
        yield
    except wgpu.GPUError as error:
        if needed := bytes_needed(error.message):
            raise Unsupported(
                f"{path.name} needs {needed:,} bytes of workgroup memory, "
                f"and this device has {shared.workgroup_bytes:,}"
            ) from None
        message = locate(error.message, lines)
        if "┌─" not in message and re.search(r"limit|[Tt]oo many", message):
            raise Unsupported(f"{path.name}: {' '.join(message.split())}") from None
        raise CompileError(f"{path}: {message}") from None
