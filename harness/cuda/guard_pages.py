"""Device memory that ends at an unmapped page, so that even a discarded read past it faults."""

import weakref
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass

from kernelgauge.cuda.driver import api, check
from kernelgauge.cuda.tensors import ceil_div, next_power_of_two

# Mapping takes far longer than a small case, so mappings up to this size are used again.
_LARGEST_KEPT = 256 << 20
_TOTAL_KEPT = 1 << 30


@dataclass(frozen=True)
class _Mapping:
    start: int
    size: int
    undo: ExitStack


@dataclass(frozen=True)
class GuardedBytes:
    """The memory is valid as long as this object lives."""

    address: int
    size: int

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        return {
            "shape": (self.size,),
            "typestr": "|u1",
            "data": (self.address, False),
            "version": 2,
        }


class GuardPages:
    def __init__(self, index: int) -> None:
        on_device = api.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
        self._kind = api.CUmemAllocationProp()
        self._kind.type = api.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        self._access = api.CUmemAccessDesc()
        self._access.flags = api.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        for location in (self._kind.location, self._access.location):
            location.type, location.id = on_device, index
        least = api.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_MINIMUM
        self._page = int(check(api.cuMemGetAllocationGranularity(self._kind, least)))
        self._idle: defaultdict[int, list[_Mapping]] = defaultdict(list)

    def allocate(self, size: int) -> GuardedBytes:
        pages = max(ceil_div(size, self._page), 1)
        mapped = self._page * (next_power_of_two(pages) if size <= _LARGEST_KEPT else pages)
        mapping = self._idle[mapped].pop() if self._idle[mapped] else self._map(mapped)
        guarded = GuardedBytes(mapping.start + mapped - size, size)
        weakref.finalize(guarded, self._release, mapping).atexit = False
        return guarded

    def trim(self) -> None:
        """Give idle mappings back to the driver."""
        for mappings in list(self._idle.values()):
            while mappings:
                mappings.pop().undo.close()

    def _map(self, size: int) -> _Mapping:
        with ExitStack() as undo:
            reserved = size + self._page
            start = check(api.cuMemAddressReserve(reserved, 0, 0, 0))
            undo.callback(api.cuMemAddressFree, start, reserved)
            handle = check(api.cuMemCreate(size, self._kind, 0))
            undo.callback(api.cuMemRelease, handle)
            check(api.cuMemMap(start, size, 0, handle, 0))
            undo.callback(api.cuMemUnmap, start, size)
            undo.callback(api.cuCtxSynchronize)  # unmapping does not wait for queued kernels
            check(api.cuMemSetAccess(start, size, [self._access], 1))
            return _Mapping(int(start), size, undo.pop_all())

    def _release(self, mapping: _Mapping) -> None:
        kept = sum(size * len(mappings) for size, mappings in self._idle.items())
        if mapping.size <= _LARGEST_KEPT and kept + mapping.size <= _TOTAL_KEPT:
            self._idle[mapping.size].append(mapping)
        else:
            mapping.undo.close()
