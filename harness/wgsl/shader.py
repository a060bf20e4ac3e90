"""A WGSL file that can be launched."""

import functools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelgauge.errors import Unsupported
from kernelgauge.wgsl.accessors import ANY_DTYPE
from kernelgauge.wgsl.array import Array
from kernelgauge.wgsl.bindings import Scalar, Window, check_binding_size, pack_scalar, plan
from kernelgauge.wgsl.context import Context, context, device_errors
from kernelgauge.wgsl.program import as_names, bound_pipeline, plain_pipeline, usage_of
from kernelgauge.wgsl.queue import Dispatch, record, submit
from kernelgauge.wgsl.source import INCLUDE_FOLDER, Constant
from kernelgauge.wgsl.transfer import CHUNK_BYTES, empty, from_numpy, round_up, to_numpy

_MAX_GROUPS_PER_DIMENSION = 65535
_INFINITY_BITS = 0x7F800000


class Shader:
    """Nothing is read or compiled before the first dispatch. Each variant is compiled once."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()

    def dispatch(
        self,
        groups: int,
        /,
        *,
        threads: int = 256,
        constants: Mapping[str, Constant] | None = None,
        any_dtype: Collection[str] = (),
        **arguments: Array | Scalar | None,
    ) -> None:
        """Run the shader's `fn main(group: u32, thread: u32)` in `groups` workgroups.

        Arrays get generated accessors, scalars become fields of `params`, and None is an array
        that is absent. The dtypes of the arrays named in `any_dtype` are not compiled in.
        """
        shared = context()
        if not 1 <= threads <= shared.max_threads:
            raise Unsupported(f"{threads} threads; this device allows 1 to {shared.max_threads}")
        grid = fold(groups)
        if groups == 0:
            return
        names = {
            "THREADS": threads,
            "SUBGROUPS": "subgroup" in shared.features,
            "NATIVE_F16": _converts_f16_exactly(shared),
            **(constants or {}),
        }
        arrays: dict[str, Array] = {}
        scalars: dict[str, tuple[str, bytes]] = {}
        for name, value in {**arguments, "launch": (groups, grid[0], _INFINITY_BITS)}.items():
            if isinstance(value, Array):
                arrays[name] = value
                names[name] = ANY_DTYPE if name in any_dtype else value.dtype
            elif value is None:
                names[name] = None
            else:
                scalars[name] = pack_scalar(name, value)

        key = as_names(names)
        bound = plan(arrays, any_dtype, usage_of(self.path, key, tuple(arrays)), shared)
        kinds = tuple((name, kind) for name, (kind, _) in scalars.items())
        pipeline, layout = bound_pipeline(
            shared, self.path, key, bound.accessors, kinds, bound.params_in_storage
        )
        uniform = _uniform(shared, bound.layouts + b"".join(data for _, data in scalars.values()))
        _launch(shared, pipeline, layout, [uniform, *bound.windows], grid)

    def dispatch_plain(
        self,
        groups: int | tuple[int, ...],
        /,
        *bindings: Array | NDArray[Any] | bytes,
        constants: Mapping[str, Constant] | None = None,
        entry: str = "main",
    ) -> None:
        """Run a shader that declares its own entry point and its bindings 0, 1, ... of group 0.

        An Array binds its whole buffer as storage. Bytes or a NumPy array become a uniform.
        """
        shared = context()
        grid = groups if isinstance(groups, tuple) else fold(groups)
        if max(grid) > _MAX_GROUPS_PER_DIMENSION:
            raise Unsupported(f"a grid of {grid} is past {_MAX_GROUPS_PER_DIMENSION} a dimension")
        pipeline, layout = plain_pipeline(shared, self.path, as_names(constants or {}), entry)
        windows = []
        for item in bindings:
            if isinstance(item, Array):
                check_binding_size(item.buffer.size, shared)
                windows.append(Window(item.buffer, 0, item.buffer.size))
            else:
                windows.append(
                    _uniform(shared, item if isinstance(item, bytes) else item.tobytes())
                )
        _launch(shared, pipeline, layout, windows, grid)


def fold(groups: int) -> tuple[int, int]:
    """A two-dimensional grid of at least `groups` workgroups, with less than a row to spare."""
    if groups < 0:
        raise ValueError(f"the number of workgroups is {groups}")
    rows = max(-(-groups // _MAX_GROUPS_PER_DIMENSION), 1)
    if rows > _MAX_GROUPS_PER_DIMENSION:
        raise Unsupported(f"{groups:,} workgroups are more than one dispatch can number")
    return -(-groups // rows), rows


def _uniform(shared: Context, data: bytes) -> Window:
    size = round_up(max(len(data), 1), CHUNK_BYTES)
    with device_errors():
        buffer = shared.device.create_buffer(size=size, usage="UNIFORM|STORAGE|COPY_DST")
        shared.device.queue.write_buffer(buffer, 0, data.ljust(size, b"\0"))
    return Window(buffer, 0, size)


def _launch(
    shared: Context, pipeline: Any, layout: Any, windows: Sequence[Window], grid: tuple[int, ...]
) -> None:
    entries = [
        {
            "binding": index,
            "resource": {"buffer": window.buffer, "offset": window.start, "size": window.size},
        }
        for index, window in enumerate(windows)
    ]
    with device_errors():
        bind_group = shared.device.create_bind_group(layout=layout, entries=entries)
        submit(Dispatch(pipeline, bind_group, grid))


@functools.cache
def _converts_f16_exactly(shared: Context) -> bool:
    """Whether the built-in f16 packing may replace the slower one in formats.wgsl.

    WGSL lets it round either way, flush subnormals and mishandle overflow, so it is tried.
    """
    if shared.portable:
        return False
    ties = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-11 + 2**-23, 2**-25, 3 * 2**-25, 2**-25 + 2**-40]
    ends = [2**-24, 2**-14 - 2**-26, 65519, 65520, 1e30, np.inf, np.nan, 0]
    values = np.array([*ties, *ends], np.float32)
    values = np.concatenate([values, -values])
    with np.errstate(over="ignore"):
        halves = values.astype(np.float16)
    packed, unpacked = empty(halves.shape, "f16"), empty(values.shape)
    with record():  # keeps the probe out of a caller's recording
        Shader(INCLUDE_FOLDER / "probe.wgsl").dispatch_plain(
            len(values) // 2, from_numpy(values), from_numpy(halves), packed, unpacked
        )
    return all(
        np.array_equal(got, halves, equal_nan=True)
        and np.array_equal(np.signbit(got[halves == 0]), np.signbit(halves[halves == 0]))
        for got in (to_numpy(packed), to_numpy(unpacked))
    )
