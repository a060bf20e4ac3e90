"""pytest-xdist's load balancing, kept from parting the backends of one case."""

from typing import Any

from xdist.scheduler import LoadScheduling

# Cases differ a thousandfold in cost, so long batches would leave workers idle at the end.
_LONGEST_BATCH = 48


class WholeCases(LoadScheduling):  # type: ignore[misc]
    """Each case goes to one worker, which then computes its reference once."""

    def _case(self, position: int) -> str:
        node_id: str = self.collection[self.pending[position]]
        return node_id.rpartition("[")[0]

    def check_schedule(self, node: Any, duration: float = 0) -> None:
        if not self.pending or len(self.node2pending[node]) < _LONGEST_BATCH // 4:
            super().check_schedule(node, 0)

    def _send_tests(self, node: Any, num: int) -> None:
        count = min(num, _LONGEST_BATCH)
        while 0 < count < len(self.pending) and self._case(count) == self._case(count - 1):
            count += 1
        super()._send_tests(node, count)
