"""kernelgauge's public API."""

from kernelgauge import draw
from kernelgauge.backend import Backend
from kernelgauge.call import Call, Output, Sample, Tensor
from kernelgauge.case import Case, Work
from kernelgauge.errors import CompileError, DeviceLost, Unavailable, Unsupported, UsageError
from kernelgauge.layout import LAYOUTS, OUTPUT_LAYOUTS, ROW_LAYOUTS
from kernelgauge.matrix import Matrix
from kernelgauge.memory import Memory, Region, View
from kernelgauge.op import Benchmark, Op
from kernelgauge.own_checks import checks
from kernelgauge.references.formats import DTYPES, Array, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.reports.results import Device
from kernelgauge.sampling import sample_rows, some_of

__all__ = [
    "DTYPES",
    "LAYOUTS",
    "OUTPUT_LAYOUTS",
    "ROW_LAYOUTS",
    "Array",
    "Backend",
    "Benchmark",
    "Call",
    "Case",
    "CompileError",
    "Device",
    "DeviceLost",
    "Matrix",
    "Memory",
    "Op",
    "Output",
    "Precision",
    "Region",
    "Sample",
    "Tensor",
    "Unavailable",
    "Unsupported",
    "UsageError",
    "View",
    "Work",
    "checks",
    "draw",
    "dtype_name",
    "sample_rows",
    "some_of",
]
