"""kernelgauge's public API."""

from kernelgauge.errors import CompileError, DeviceLost, Unavailable, Unsupported, UsageError
from kernelgauge.memory import Memory, Region, View
from kernelgauge.references.formats import DTYPES, dtype_name
from kernelgauge.references.precision import Precision
from kernelgauge.reports.results import Device

__all__ = [
    "DTYPES",
    "CompileError",
    "Device",
    "DeviceLost",
    "Memory",
    "Precision",
    "Region",
    "Unavailable",
    "Unsupported",
    "UsageError",
    "View",
    "dtype_name",
]
