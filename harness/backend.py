"""A backend: a named set of kernels that take one library's arrays on one device."""

import importlib
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from kernelgauge import registry
from kernelgauge.errors import Unsupported, UsageError
from kernelgauge.kernel import Declaration, Kernel
from kernelgauge.op import Needs
from kernelgauge.references.precision import Precision
from kernelgauge.reports.results import Device

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_DEFAULT_DEVICES = {"numpy": "cpu", "torch": "cpu", "cupy": "cuda", "wgpu": "gpu"}
_NAME = re.compile(r"[A-Za-z0-9][\w.+-]{0,63}", re.ASCII)
_STANDARD = Precision()


class Backend:
    """Creating one registers it.

    arrays: numpy, torch, cupy or wgpu.
    device: "cpu" or "cuda" for torch. The other libraries have only one kind.
    package: a package whose module named for an op registers that op's kernels. It is imported
        only when the op is run.
    start: called once in the worker process, with the device that the arrays are on. It may return
        a description for reports, or raise `Unavailable` to say how to enable the backend.
    """

    def __init__(
        self,
        name: str,
        *,
        arrays: str = "numpy",
        device: str | None = None,
        package: str | None = None,
        start: Callable[[Device], Device | None] | None = None,
    ) -> None:
        if not _NAME.fullmatch(name):
            raise UsageError(f"a backend's name is up to 64 letters, digits and _.+-: not {name!r}")
        if arrays not in _DEFAULT_DEVICES:
            raise UsageError(f"arrays is one of {', '.join(_DEFAULT_DEVICES)}: not {arrays!r}")
        self.name = name
        self.arrays = arrays
        self.device = device or _DEFAULT_DEVICES[arrays]
        self.package = package
        self.start = start
        self.source = registry.calling_source()
        self._kernels: dict[str, list[Kernel]] = {}
        registry.add_backend(self)

    def __repr__(self) -> str:
        return f"Backend({self.name!r}, arrays={self.arrays!r}, device={self.device!r})"

    def kernel(
        self,
        op: str,
        *,
        dtypes: Iterable[str] | None = None,
        precision: Declaration = _STANDARD,
    ) -> Callable[[FunctionT], FunctionT]:
        """A decorator that registers a function as this backend's kernel for `op`.

        dtypes: what the main operands may be. By default, anything.
        precision: what the kernel declares, or a function that names some of the op's arguments
            and returns that for each call.

        An op may have several kernels. A case goes to the first that can take it.
        """
        if not isinstance(op, str):
            raise UsageError('kernel() takes the name of an op, as in @backend.kernel("softmax")')

        def register(function: FunctionT) -> FunctionT:
            kernel = Kernel.of(registry.op(op), function, dtypes, precision)
            self._kernels.setdefault(op, []).append(kernel)
            return function

        return register

    @property
    def on_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def ops(self) -> list[str]:
        """The names of the ops that it has a kernel for."""
        on_demand = registry.modules_of(self.package) if self.package else ()
        return [op for op in registry.op_names() if op in self._kernels or op in on_demand]

    def kernels(self, op: str) -> list[Kernel]:
        if self.package and op in registry.modules_of(self.package):
            importlib.import_module(f"{self.package}.{op}")
        return self._kernels.get(op, [])

    def select(self, op: str, needs: Needs) -> Kernel:
        """The kernel for a call. Raises `Unsupported` with the reason if there is none."""
        kernels = self.kernels(op)
        for kernel in kernels:
            if kernel.objection(needs) is None:
                return kernel
        nearest = min(kernels, key=lambda kernel: len(needs.dtypes - kernel.dtypes), default=None)
        raise Unsupported(nearest.objection(needs) if nearest else f"no kernel for {op}")
