"""Sizes the teams and rings of row_ring.cuh."""

from typing import Any

from kernelgauge import cuda
from kernelgauge.backends.cupy import row_team

# The vectors that a thread takes, and the fewest blocks that share a multiprocessor. With 14,
# Hopper runs out of registers and of shared memory together.
_DIVISION = (14, 1)
_FEWEST_SLOTS = 9  # of a ring that does not hold its row: one more than kAhead
_RESERVED_BYTES = 2048  # for the sums across a team, and alignment


def launch(module: cuda.Module, name: str, x: cuda.Tensor, *arguments: Any) -> None:
    """Gives each row of x a team. The kernel's last parameters are its size and the slots."""
    vectors_each, sharers = _DIVISION
    slot_bytes = x.vector_width * x.itemsize
    room = (cuda.properties().shared_bytes - _RESERVED_BYTES) // (slot_bytes * sharers)
    largest = min(room // _FEWEST_SLOTS, row_team.LARGEST_BLOCK // sharers)
    largest -= largest % row_team.WARP
    vectors = cuda.ceil_div(x.shape[-1], x.vector_width)
    team = row_team.Team.of(cuda.ceil_div(vectors, vectors_each), largest)
    slots = min(cuda.ceil_div(vectors, team.size), room // team.threads)
    blocks, shared = team.blocks(x.size // x.shape[-1]), slots * team.threads * slot_bytes
    module.launch(name, blocks, team.threads, *arguments, team.size, slots, shared=shared)
