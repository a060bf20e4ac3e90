"""Small results, as `run` and `bench` would have stored them."""

import numpy as np

from kernelgauge.reports.results import Bench, Check, Device, Results, ResultsWriter, Run, Status

GPU = Device(device="Some GPU", driver="1.0", gpu=True)
CPU = Device(device="Some CPU")


def check(case="a", status=Status.PASS, **fields):
    return Check(op="softmax", case=case, backend="mine", status=status, **fields)


def bench(samples, case="a", method="graph", status=Status.PASS, **fields):
    samples = tuple(float(sample) for sample in samples)
    return Bench(
        op="softmax",
        case=case,
        backend="mine",
        status=status,
        median_s=float(np.median(samples)),
        samples_s=samples,
        method=method,
        **fields,
    )


def results(*verdicts, device=GPU, **run):
    return Results(
        run=Run(backends={"mine": device}, **run),
        checks=tuple(each for each in verdicts if not isinstance(each, Bench)),
        benches=tuple(each for each in verdicts if isinstance(each, Bench)),
    )


def store(folder, stored):
    writer = ResultsWriter(folder, stored.run)
    for verdict in stored.verdicts:
        writer.write(verdict)
    writer.close()
    return folder
