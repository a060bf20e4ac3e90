"""pytest-xdist's load balancing, made to give each worker a long run of neighbouring cases."""

from bisect import bisect_left
from typing import Any

import numpy as np
from xdist.scheduler import LoadScheduling

# Cases differ a thousandfold in cost, so long batches would leave workers idle at the end.
_LONGEST_BATCH = 48


class WholeCases(LoadScheduling):  # type: ignore[misc]
    """Each case goes to one worker, which then computes its reference once.

    A worker carries on where its last batch ended, because neighbours share compiled kernels. When
    another has taken those cases, it starts in the middle of the longest run that is left.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._next: dict[Any, int] = {}

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if not self.pending or len(self.node2pending[node]) < _LONGEST_BATCH // 4:
            super().check_schedule(node, 0)

    def _send_tests(self, node: Any, num: int) -> None:
        if not self.pending or num <= 0:
            return
        self.pending.sort()  # a lost worker's items come back at the end
        start = self._start(self._next.get(node) if self._next else self.pending[0])
        end = min(start + min(num, _LONGEST_BATCH), len(self.pending))
        while self._continues_a_case(start):
            start -= 1
        while self._continues_a_case(end):
            end += 1
        batch = self.pending[start:end]
        del self.pending[start:end]
        self._next[node] = batch[-1] + 1
        self.node2pending[node].extend(batch)
        node.send_runtest_some(batch)

    def _start(self, wanted: int | None) -> int:
        if wanted is not None:
            position = bisect_left(self.pending, wanted)
            if self.pending[position : position + 1] == [wanted]:
                return position
        breaks = np.flatnonzero(np.diff(self.pending) > 1) + 1
        edges = np.array([0, *breaks, len(self.pending)])
        longest = np.diff(edges).argmax()
        return int(edges[longest] + edges[longest + 1]) // 2

    def _continues_a_case(self, position: int) -> bool:
        if not 0 < position < len(self.pending):
            return False
        earlier, later = (self.collection[at] for at in self.pending[position - 1 : position + 1])
        return bool(earlier.rpartition("[")[0] == later.rpartition("[")[0])
