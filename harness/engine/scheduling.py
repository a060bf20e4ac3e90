"""pytest-xdist's load balancing, made to give each worker a long run of neighbouring cases."""

from bisect import bisect_left
from typing import Any

import numpy as np
from xdist.scheduler import LoadScheduling

# Cases differ a thousandfold in cost, so long batches would leave workers idle at the end.
_LONGEST_BATCH = 12
# After a check this slow, such as a crash, a worker gets one case at a time for a while.
_SLOW_S, _WARY_CHECKS = 1.0, 30


class WholeCases(LoadScheduling):  # type: ignore[misc]
    """Each case goes to one worker, which then computes its reference once.

    A worker carries on where its last batch ended, because neighbours share compiled kernels. When
    another has taken those cases, it starts in the middle of the longest run that is left.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._next: dict[Any, int] = {}
        self._wary: dict[Any, int] = {}

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        self._wary[node] = _WARY_CHECKS if duration > _SLOW_S else self._wary.get(node, 0) - 1
        # A worker starts a check only once it knows the next.
        enough = 2 if self._wary[node] > 0 else _LONGEST_BATCH // 2
        if not self.pending or len(self.node2pending[node]) < enough:
            super().check_schedule(node, 0)

    def _send_tests(self, node: Any, num: int) -> None:
        if not self.pending or num <= 0:
            return
        self.pending.sort()  # a lost worker's items come back at the end
        start = self._start(self._next.get(node) if self._next else self.pending[0])
        longest = 2 if self._wary.get(node, 0) > 0 else _LONGEST_BATCH
        end = min(start + min(num, longest), len(self.pending))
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
