"""The `report` command."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from hptune.cli.options import LOG, LogFile
from hptune.cli.terminal import err, out
from hptune.errors import missing_extra

commands = Typer()


@commands.command(epilog="Example: hptune report results.json --live")
def report(
    log: LogFile = LOG,
    output: Annotated[Path | None, Option("--output", "-o", help="The page to write.")] = None,
    live: Annotated[bool, Option("--live", help="Keep the open page current until the run ends.")] = False,
) -> None:
    """Write one HTML page about a run, which opens offline."""
    from hptune.cli.views import shown
    from hptune.storage.results import Results

    try:
        from hptune.report.live import follow
        from hptune.report.page import analyses, report_data, report_path, write_report
    except ModuleNotFoundError:
        raise missing_extra("report") from None

    def announce(path: Path) -> None:
        out(shown(path))
        err(f"Open {path.absolute().as_uri()}\nIt stays current until the run ends. Ctrl-C stops this, not the run.")

    if live:
        died = follow(log, output, announce).interrupted
        err(f"{'The run died' if died else 'The run has ended'}. The page has all that its log holds.")
    else:
        results = Results.read(log)
        write_report(results, path := report_path(results, output), report_data(results, analyses(results)))
        out(shown(path))
