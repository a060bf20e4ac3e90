"""The table of times that `bench` prints."""

from kernelgauge.cli.terminal import say, table
from kernelgauge.reports.compare import timed
from kernelgauge.reports.results import Bench, Results
from kernelgauge.reports.units import duration


def show_speeds(results: Results) -> None:
    """The backends of one case stand together, the fastest first."""
    times = list(timed(results).values())
    times.sort(key=lambda each: (each[0].op, each[0].name or "", _axes(each[0]), each[1]))
    if not times:
        return
    header = ("op", "benchmark", "backend", "time", "GB/s", "TFLOP/s", "roofline", "timed by")
    table(header, (_row(bench, seconds) for bench, seconds in times))
    say()
    if throttled := sum(bool(bench.clocks.get("throttled")) for bench, _ in times):
        say(f"The GPU was throttled during {throttled} benchmarks; see `clocks`.", "yellow")


def _axes(bench: Bench) -> list[str]:
    """Padded, so that a sweep sorts by number."""
    return [f"{value!s:>12}" for value in bench.axes.values()]


def _row(bench: Bench, seconds: float) -> list[str]:
    label = bench.name or bench.case
    if bench.sweep and bench.sweep in bench.axes:
        label += f", {bench.sweep}={bench.axes[bench.sweep]}"
    return [
        bench.op,
        label,
        bench.backend,
        duration(seconds),
        f"{bench.bytes / seconds / 1e9:,.1f}" if bench.bytes else "",
        f"{bench.flops / seconds / 1e12:.3g}" if bench.flops else "",
        "" if bench.roofline is None else f"{bench.roofline:.0%}",
        bench.method or "",
    ]
