"""The `kernelgauge` command."""

import faulthandler
import io
import signal
import sys

import typer

from kernelgauge.cli import bench, compare, explore, inventory, report, run
from kernelgauge.cli.terminal import printable
from kernelgauge.errors import UsageError
from kernelgauge.reports.reading import ResultsError

app = typer.Typer(
    help="Check LLM kernels against float64 references with derived error bounds, and time them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(run.run)
app.command()(bench.bench)
app.command()(compare.compare)
app.command()(compare.history)
app.command()(report.report)
app.command()(explore.fuzz)
app.command()(explore.shrink)
app.command("list")(inventory.list_)
app.command()(inventory.doctor)


def main() -> None:
    # A CI job is cancelled with SIGTERM. Treated like Ctrl-C, it still leaves a report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if not faulthandler.is_enabled():  # names the line of a plug-in that crashes as it loads
        faulthandler.enable()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a kernel's message may not fit the encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="kernelgauge")
    except (UsageError, ResultsError) as error:
        typer.echo(f"kernelgauge: {printable(str(error))}", err=True)
        sys.exit(2)
