"""Chooses the teams of row_team.cuh: how many threads share a row, and what each one holds."""

from dataclasses import dataclass

from kernelgauge import cuda

WARP = 32
LARGEST_BLOCK = 1024
_SHARED_BLOCK = 128  # of several teams that are each a warp or less
# Fewer threads than this to a row would use only part of the cache lines that they fetch.
_FEWEST_FOR_SEVERAL_VECTORS = 4


@dataclass(frozen=True)
class Team:
    size: int

    @classmethod
    def of(cls, threads: int, largest: int = LARGEST_BLOCK) -> "Team":
        """The smallest team of at least that many threads, or else the largest."""
        if threads <= WARP:
            return cls(cuda.next_power_of_two(threads))
        return cls(min(cuda.ceil_div(threads, WARP) * WARP, largest))

    @property
    def threads(self) -> int:
        """In a block."""
        return self.size if self.size > WARP else _SHARED_BLOCK

    def blocks(self, teams: int) -> int:
        return cuda.ceil_div(teams * self.size, self.threads)


@dataclass(frozen=True)
class Plan:
    """width, vectors: a kernel's template arguments."""

    rows: int
    team: Team
    width: int
    vectors: int


def vector_width(*tensors: cuda.Tensor) -> int:
    """The elements in one access that suit all the tensors, whose rows are equally long."""
    width = tensors[0].vector_width
    suits = tensors[0].shape[-1] % width == 0 and all(tensor.is_aligned() for tensor in tensors)
    return width if suits else 1


def plan(x: cuda.Tensor, *others: cuda.Tensor, vectors: int, largest: int = LARGEST_BLOCK) -> Plan:
    """For a kernel whose threads can hold `vectors` of x each, in blocks up to `largest`."""
    width = vector_width(x, *others)
    rows, loads = x.size // x.shape[-1], x.shape[-1] // width
    if width == 1 or loads > largest * vectors:
        return Plan(rows, Team.of(cuda.ceil_div(loads, 4), largest), width, 0)
    # A small input is done soonest when it is spread over the most threads.
    is_small = rows * loads <= cuda.properties().multiprocessors * LARGEST_BLOCK
    if loads <= largest and (is_small or loads < _FEWEST_FOR_SEVERAL_VECTORS * vectors):
        vectors = 1
    return Plan(rows, Team.of(cuda.ceil_div(loads, vectors)), width, vectors)
