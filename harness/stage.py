"""All of a call's arrays on a device, and what a kernel left in them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelgauge.call import Call, Output, Tensor
from kernelgauge.errors import Unsupported
from kernelgauge.faults import Fault, KernelFault
from kernelgauge.guards import Guarded, Poison, sampled_copies
from kernelgauge.kernel import Kernel
from kernelgauge.memory import Memory, Region
from kernelgauge.references.formats import DTYPES, Array, dtype_name


@dataclass(frozen=True)
class Harvest:
    """values: results and updated operands by name. A repeated one has its checked copies stacked.
    poisoned: for each guarded output, the elements that still hold the poison.
    """

    values: Mapping[str, Array]
    poisoned: Mapping[str, Array]


class Stage:
    """`run` is the kernel, bound to the arrays. Write `regions` before it, `harvest` after it."""

    def __init__(
        self, memory: Memory, kernel: Kernel, call: Call, *, guard_pages: bool = False
    ) -> None:
        self._memory = memory
        self._call = call
        self._fills = kernel.takes_out
        outputs = call.results if kernel.takes_out else {}
        guard_page = guard_pages and memory.has_guard_pages
        sources: dict[str, Tensor | Output] = dict(call.tensors())
        sources.update((name, output) for name, output in outputs.items() if output.alias is None)
        try:
            self._arrays = {
                name: Guarded(memory, source, guard_page=guard_page)
                for name, source in sources.items()
            }
        except MemoryError as error:
            raise Unsupported(f"out of memory while placing the operands: {error}") from error
        # Which guarded array each judged value is read from.
        self._homes = {name: output.alias or name for name, output in outputs.items()}
        self._homes.update((name, name) for name, _ in call.tensors() if call.is_updated(name))
        self.arguments = call.substituted(lambda name, _: self._arrays[name].array)
        out = tuple(self._arrays[self._homes[name]].array for name in outputs)
        self.run = kernel.bind(self.arguments, out[0] if len(out) == 1 else out)

    def regions(self, poison: Poison) -> list[Region]:
        return [region for array in self._arrays.values() for region in array.regions(poison)]

    def harvest(self, returned: Any, poison: Poison) -> Harvest:
        """Raises `KernelFault` if the kernel touched what it must not, or returned a misfit."""
        blanks = {name: array.blanks() for name, array in self._arrays.items()}
        self._memory.read([region for regions in blanks.values() for region in regions])
        held = {}
        for name, array in self._arrays.items():
            inspection = array.inspect(blanks[name], writable=name in self._homes.values())
            if inspection.stray:
                raise KernelFault(Fault.WROTE_OUTSIDE, f"wrote outside {name}: {inspection.stray}")
            if inspection.changed:
                raise KernelFault(
                    Fault.CHANGED_INPUT, f"changed an input, {name}: {inspection.changed}"
                )
            held[name] = inspection.values
        values = {name: held[home] for name, home in self._homes.items()}
        poisoned = {
            name: held[name].view(f"u{held[name].itemsize}") == self._arrays[name].bits(poison)
            for name in self._call.results
            if self._homes.get(name) == name
        }
        return Harvest(values if self._fills else {**self._returned(returned), **values}, poisoned)

    def _returned(self, returned: Any) -> dict[str, Array]:
        results = self._call.results
        if not results:
            return {}
        if returned is None:
            raise KernelFault(Fault.BAD_RESULT, "returned None: return the result, or name `out`")
        arrays = returned if isinstance(returned, tuple | list) else [returned]
        if len(arrays) != len(results):
            wanted = f"{len(results)} ({', '.join(results)})"
            raise KernelFault(Fault.BAD_RESULT, f"returned {len(arrays)} results, not {wanted}")
        return {
            name: self._fetched(name, array, output)
            for (name, output), array in zip(results.items(), arrays, strict=True)
        }

    def _fetched(self, name: str, array: Any, output: Output) -> Array:
        wanted = output.view().shape
        if type(array) is float and wanted == ():
            return np.array(array, DTYPES[output.dtype])
        if (shape := tuple(getattr(array, "shape", wanted))) != wanted:
            raise KernelFault(Fault.BAD_RESULT, f"{name} has shape {shape}, not {wanted}")
        try:
            if output.repeat == 1:
                values = self._memory.to_host(array)
            else:
                rows, item = output.shape[0], DTYPES[output.dtype].itemsize
                copies = sampled_copies(output.repeat, math.prod(output.shape), item)
                parts = [self._memory.to_host(array[n * rows : (n + 1) * rows]) for n in copies]
                values = np.stack(parts)
        except TypeError as error:
            raise KernelFault(Fault.BAD_RESULT, f"{name}: {error}") from error
        if (dtype := dtype_name(values.dtype)) != output.dtype:
            raise KernelFault(Fault.BAD_RESULT, f"{name} has dtype {dtype}, not {output.dtype}")
        return values
