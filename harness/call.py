"""One call of a kernel, described on the host: its arguments and the outputs that it owes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kernelgauge.layout import FAR_LAYOUTS, lay_out
from kernelgauge.memory import View
from kernelgauge.references.expected import Reference
from kernelgauge.references.formats import DTYPES, Array, dtype_name


@dataclass(frozen=True)
class Output:
    """A result's shape and dtype, and how `out` lies in memory if the kernel names it.

    alias: an operand that `out` is the very same array as, for a call in place.
    repeat: see `Tensor`.
    """

    shape: tuple[int, ...]
    dtype: str
    layout: str = "contiguous"
    alias: str | None = None
    repeat: int = 1

    def view(self, broadcast_axis: int = 0) -> View:
        shape = (self.shape[0] * self.repeat, *self.shape[1:]) if self.repeat > 1 else self.shape
        return lay_out(shape, self.dtype, self.layout, broadcast_axis)


@dataclass(frozen=True)
class Tensor:
    """An array argument: its values, in their stored dtype, and how they lie in memory.

    axis: the one that the "stride0" layout broadcasts, from its first entry.
    format: the block format that a u8 array holds.
    repeat: the kernel gets this many copies laid end to end along axis 0, and the reference gets
        one. That makes an array of billions of elements cheap to check. It must be contiguous,
        and one copy a multiple of 16 bytes.
    """

    values: Array
    layout: str = "contiguous"
    axis: int = 0
    format: str | None = None
    repeat: int = 1

    def __post_init__(self) -> None:
        if dtype_name(self.values.dtype) not in DTYPES:
            raise TypeError(f"a Tensor's dtype is one of {', '.join(DTYPES)}: {self.values.dtype}")
        if self.layout == "stride0" and self.values.ndim and self.values.size:
            first = np.take(self.values, [0], self.axis)
            object.__setattr__(self, "values", np.broadcast_to(first, self.values.shape))

    def like(self, layout: str = "contiguous", *, alias: str | None = None) -> Output:
        """An output of this shape and dtype."""
        return Output(self.values.shape, dtype_name(self.values.dtype), layout, alias, self.repeat)

    def view(self) -> View:
        return self.like(self.layout).view(self.axis)


@dataclass(frozen=True)
class Call:
    """arguments: by the names of the op's signature. A `Tensor`, a list of them, or a plain value.
    outputs: the results in order, by the names that the reference gives them. One alone is "out".
    updates: operands that the kernel changes in place. The reference returns their new values
        under their names, as "grads[2]" for a member of a list.
    """

    arguments: Mapping[str, Any]
    outputs: Output | Mapping[str, Output] = field(default_factory=dict)
    updates: tuple[str, ...] = ()

    @property
    def results(self) -> Mapping[str, Output]:
        return {"out": self.outputs} if isinstance(self.outputs, Output) else self.outputs

    def tensors(self, *arguments: str) -> Iterator[tuple[str, Tensor]]:
        """Every array of these arguments, or of all, by name."""
        for name in arguments or self.arguments:
            argument = self.arguments[name]
            if isinstance(argument, Tensor):
                yield name, argument
            elif isinstance(argument, list):
                yield from ((f"{name}[{index}]", member) for index, member in enumerate(argument))

    def is_updated(self, tensor: str) -> bool:
        return tensor.partition("[")[0] in self.updates

    def substituted(self, array: Callable[[str, Tensor], Any]) -> dict[str, Any]:
        """The arguments, with each `Tensor` replaced by what `array` makes of it and its name."""
        arguments = dict(self.arguments)
        for name, argument in arguments.items():
            if isinstance(argument, Tensor):
                arguments[name] = array(name, argument)
            elif isinstance(argument, list):
                arguments[name] = [array(*named) for named in self.tensors(name)]
        return arguments

    def values(self) -> dict[str, Any]:
        """The arguments as the reference takes them."""
        return self.substituted(lambda _, tensor: tensor.values)

    def layouts(self) -> set[str]:
        outputs = {output.layout for output in self.results.values()}
        return outputs | {tensor.layout for _, tensor in self.tensors()}

    def made_contiguous(self) -> "Call":
        arguments = self.substituted(lambda _, tensor: replace(tensor, layout="contiguous"))
        outputs = {name: replace(o, layout="contiguous") for name, o in self.results.items()}
        return Call(arguments, outputs, self.updates)

    def footprint(self, *, sparse: bool) -> int:
        """The bytes that the arrays take on a device. `sparse` leaves out what is never touched."""
        arrays: list[Tensor | Output] = [*dict(self.tensors()).values(), *self.results.values()]
        views = (
            (replace(a, layout="contiguous") if sparse and a.layout in FAR_LAYOUTS else a).view()
            for a in arrays
        )
        return sum(view.span * DTYPES[view.dtype].itemsize for view in views)


@dataclass(frozen=True)
class Sample:
    """Part of a call's results, for a case whose whole reference would take too long.

    picks: a NumPy index into each result or updated operand. One that is left out is not judged.
    reference: computes what those picks should hold.
    """

    picks: Mapping[str, Any]
    reference: Callable[[], Reference]
