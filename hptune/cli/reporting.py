"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from hptune.cli.options import LOG, LogFile
from hptune.cli.terminal import out
from hptune.errors import missing_extra

commands = Typer()


@commands.command(epilog="Example: hptune report results.json")
def report(
    log: LogFile = LOG, output: Annotated[Path | None, Option("--output", "-o", help="The page to write.")] = None
) -> None:
    """Write one HTML page about a run, which opens offline."""
    from hptune.cli.views import shown
    from hptune.results.results import Results

    results = Results.read(log)
    try:
        from hptune.report.page import write_report
    except ModuleNotFoundError:
        raise missing_extra("report") from None
    out(shown(write_report(results, output)))
