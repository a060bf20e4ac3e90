"""Compiles the `cupy` backend's kernels for every supported GPU, without one.

    python -m tests.cuda.compile_all [--op NAME]... [--every-instance]

No list of kernels is kept. The backend's Python is run on quick-tier cases with its launches only
recorded, and a `__global__` function that this leaves uncompiled is an error.
"""

import argparse
import random
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from unittest import mock

import kernelgauge as kg
from kernelgauge import cuda, registry
from kernelgauge.backends import cupy
from kernelgauge.backends.numpy.memory import HostMemory
from kernelgauge.cuda.compiler import compile_kernel
from kernelgauge.cuda.source import Source
from tests.cuda_emulator.runtime import SHARED_BYTES, HostRuntime

# On a device with one multiprocessor, small cases take the paths that are meant for large ones.
DEVICES = [HostRuntime(capability, count) for capability in SHARED_BYTES for count in (1, 132)]
# From where a dtype has instructions of its own for conversion and mma.
NATIVE_FROM = {"f16": 80, "bf16": 80, "e4m3": 89, "e5m2": 89}
CASES_PER_OP = 150
MOST_ELEMENTS = 1 << 22

_PARENTHESES = r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_GLOBAL = re.compile(rf"(>?)\s*__global__\s+void\s+(?:__\w+__\s*{_PARENTHESES}\s*)*(\w+)\s*\(")


@dataclass(frozen=True)
class Instance:
    source: Source
    name: str
    capability: int

    @property
    def template(self):
        return self.name.partition("<")[0].rpartition("::")[2]

    @cached_property
    def features(self):
        """What compiling it shows: a GPU, each argument, and each dtype's side of its `#if`."""
        kernel = (self.source.path, self.template)
        words = enumerate(re.findall(r"\w+", self.name.replace("kg::", "")))
        return {(kernel, self.capability)} | {
            (kernel, place, word, self.capability >= NATIVE_FROM.get(word, 0))
            for place, word in words
        }


def launched_by(op):
    """The instances that a sample of an op's cases launch on each device."""
    found = set()

    def record(module, name, *_, **__):
        found.add(Instance(module.source, name, cuda.properties().capability))

    cases = [case for case in op.cases("quick") if case.elements() <= MOST_ELEMENTS]
    with mock.patch.object(cuda.Module, "launch", record):
        for case in random.Random(0).sample(cases, min(len(cases), CASES_PER_OP)):
            with suppress(kg.Unsupported):
                run = bound(op, op.call(case, seed=0))
                for device in DEVICES:
                    with suppress(kg.Unsupported), cuda.use_runtime(device):
                        run()
    return found


def bound(op, call):
    """The kernel, on arrays that have the call's layouts and are never read."""

    def array(view):
        size = cuda.ceil_div((view.offset + view.span) * kg.DTYPES[view.dtype].itemsize, 16) * 16
        return view.over(HostMemory().allocate(size))

    kernel = cupy.backend.select(op.name, op.needs(call))
    outputs = tuple(array(output.view()) for output in call.results.values())
    arguments = call.substituted(lambda _, tensor: array(tensor.view()))
    return kernel.bind(arguments, outputs[0] if len(outputs) == 1 else outputs)


def covering(instances):
    """A few instances that between them have every feature."""
    instances = sorted(instances, key=lambda each: (each.source.path, each.name, each.capability))
    chosen, missing = [], set().union(*(each.features for each in instances))
    while missing:
        chosen.append(max(instances, key=lambda each: len(each.features & missing)))
        missing -= chosen[-1].features
    return chosen


def never_launched(folder, instances):
    """A template is compiled only by name, and any other kernel along with its file."""
    templates = {instance.template for instance in instances}
    files = {instance.source.path for instance in instances}
    return [
        f"{path.name}: no quick-tier case launches {name}"
        for path in sorted(folder.rglob("*.cu*"))
        for is_template, name in _GLOBAL.findall(path.read_text())
        if name not in templates and (is_template or path not in files)
    ]


def failure_of(instance):
    try:
        compile_kernel(instance.source, instance.name, instance.capability)
    except kg.CompileError as error:
        return f"sm_{instance.capability}: {error}"
    return None


def _launched_by_name(name):
    return launched_by(registry.op(name))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--op", action="append", choices=cupy.backend.ops)
    parser.add_argument("--every-instance", action="store_true", help="not just a covering set")
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        launched = set().union(*pool.map(_launched_by_name, options.op or cupy.backend.ops))
        chosen = list(launched) if options.every_instance else covering(launched)
        failures = list(filter(None, pool.map(failure_of, chosen)))
    if not options.op:
        failures += never_launched(Path(cupy.__file__).resolve().parent, launched)
    targets = ", ".join(f"sm_{capability}" for capability in SHARED_BYTES)
    print(*failures, sep="\n")
    print(f"{len(chosen)} of {len(launched)} instances for {targets}: {len(failures)} failures")
    return 1 if failures or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
