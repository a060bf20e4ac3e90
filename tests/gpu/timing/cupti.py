"""Checks the CUDA timer against CUPTI, as `torch.profiler` reports it. Exits 1 if they disagree.

    python tests/gpu/timing/cupti.py

CUPTI sees plain launches, queued behind a pause, over copies that outgrow L2. It shares no code
with the timer. Its figure is the median kernel duration, summed over a call's kernels.
"""

import math
import sys
from collections import defaultdict
from statistics import median

import numpy as np
import torch
from torch.profiler import ProfilerActivity, profile

from kernelgauge.backends.torch.memory import open_memory
from kernelgauge.bench.rotation import Rotation
from kernelgauge.bench.rounds import samples_of, time_alone
from kernelgauge.bench.timers.cuda import CudaTimer
from kernelgauge.call import Call, Tensor
from kernelgauge.case import Case
from kernelgauge.draw import normal
from kernelgauge.kernel import Kernel
from kernelgauge.op import Op
from kernelgauge.references.precision import Precision

RELATIVE, ABSOLUTE_US = 0.05, 0.5
PAUSE_CYCLES = 10**7


def anything(x, y):
    """Only its signature is used."""


OP = Op(reference=anything, case=Case, inputs=None, quick=[])


def gelu(x, _):
    return torch.nn.functional.gelu(x)


def softmax(x, _):
    return x.softmax(-1)


def matmul(x, y):
    return x @ y.t()


def uncapturable(x, _):
    """It spoils any capture, so it gets the other method."""
    if torch.cuda.is_current_stream_capturing():
        torch.cuda.current_stream().synchronize()
    return torch.nn.functional.gelu(x)


KERNELS = [
    *((gelu, (1 << power,), (8,)) for power in (16, 19, 21, 22, 23, 24, 27)),
    *((softmax, shape, (8,)) for shape in [(32, 4096), (1024, 1024), (8192, 4096)]),
    *((matmul, (n, 4096), (m, 4096)) for n, m in [(1, 4096), (8, 14336), (4096, 4096)]),
    (matmul, (8192, 6144), (6144, 6144)),
    (uncapturable, (1 << 26,), (8,)),
    (gelu, (1 << 25,), (8,)),  # captures must still work after a spoiled one
]


def by_cupti(function, operands, touched, cache_bytes):
    count = min(math.ceil(3 * cache_bytes / touched), 64)
    copies = [[torch.from_numpy(each).cuda() for each in operands] for _ in range(count)]
    results = [function(*copy) for copy in copies]
    filler = torch.ones(2 * cache_bytes // 4, device="cuda")
    calls = max(count, 12)
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        filler.sum()
        torch.cuda._sleep(PAUSE_CYCLES)
        for index in range(calls):
            results[index % count] = None
            results[index % count] = function(*copies[index % count])
        torch.cuda.synchronize()
    durations = defaultdict(list)
    for event in profiler.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            durations[event.name].append(event.time_range.elapsed_us())
    return sum(median(each) * round(len(each) / calls) for each in durations.values())


def main():
    timer, rng, misses = CudaTimer(open_memory("cuda")), np.random.default_rng(0), 0
    print(f"{timer.memory.describe()}\n{'kernel':36}{'CUPTI µs':>10}{'ours µs':>10}{'off':>8}")
    for function, *shapes in KERNELS:
        x, y = (Tensor(normal(rng, shape, "f16")) for shape in shapes)
        result = 2 * len(x.values) * len(y.values) if function is matmul else x.values.nbytes
        touched = x.values.nbytes + y.values.nbytes + result
        kernel = Kernel.of(OP, function, None, Precision())
        rounds = time_alone(Rotation(timer, kernel, Call({"x": x, "y": y}), touched), 0.25)
        ours = 1e6 * median(samples_of(rounds))
        theirs = by_cupti(function, (x.values, y.values), touched, timer.cache_bytes)
        agrees = abs(ours - theirs) <= max(RELATIVE * theirs, ABSOLUTE_US)
        misses += not agrees
        name, note = f"{function.__name__} {shapes[0]}", "" if agrees else "  DISAGREES"
        print(
            f"{name:36}{theirs:10.2f}{ours:10.2f}{ours / theirs - 1:+8.1%}"
            f"  {rounds[0].method}, {len(rounds)} rounds{note}",
            flush=True,
        )
    print(f"{len(KERNELS) - misses} of {len(KERNELS)} agree within 5% or 0.5 µs")
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
