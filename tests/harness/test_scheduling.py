"""Which worker gets which checks."""

from itertools import pairwise
from random import Random
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from kernelgauge.engine.scheduling import WholeCases


class Node:
    shutting_down = False
    gateway = SimpleNamespace(id="gw")

    def __init__(self):
        self.sent = []

    def send_runtest_some(self, items):
        self.sent += items

    def shutdown(self):
        self.shutting_down = True


def scheduled(backends_of_cases, workers, random):
    """Each worker's items, when they finish them in a random order."""
    options = {"tx": [f"{workers}*popen"], "maxschedchunk": None}
    scheduler = WholeCases(SimpleNamespace(getoption=options.get, getvalue=options.get))
    names = [f"op[n:{n}][{b}]" for n, count in enumerate(backends_of_cases) for b in range(count)]
    nodes = [Node() for _ in range(workers)]
    for node in nodes:
        scheduler.add_node(node)
        scheduler.add_node_collection(node, names)
    scheduler.schedule()
    while busy := [node for node in nodes if scheduler.node2pending[node]]:
        node = random.choice(busy)
        scheduler.mark_test_complete(
            node, scheduler.node2pending[node][0], random.paretovariate(1) / 50
        )
    return names, [node.sent for node in nodes]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=300), st.integers(1, 9), st.integers())
def test_each_item_runs_once_and_each_case_on_one_worker(counts, workers, seed):
    names, shares = scheduled(counts, workers, Random(seed))
    assert sorted(item for share in shares for item in share) == list(range(len(names)))
    cases = [{names[item].rpartition("[")[0] for item in share} for share in shares]
    assert sum(map(len, cases)) == len(counts)


def test_a_worker_keeps_to_neighbouring_cases():
    _, shares = scheduled([3] * 4000, 4, Random(0))
    for share in shares:
        assert sum(later != earlier + 1 for earlier, later in pairwise(share)) < 15
