"""An exception from the user's code, as text."""

import traceback
from pathlib import Path

from hptune.objectives.reporter import TrialError
from hptune.values import encodable

MAX_TEXT = 20_000  # characters of an error or a traceback


def describe(error: BaseException) -> tuple[str, str | None]:
    """A line that names the cause, and the traceback through the user's own code."""
    if isinstance(error, TrialError):
        return encodable(str(error))[:MAX_TEXT], None
    report = traceback.TracebackException.from_exception(error)
    own = f"{Path(__file__).parents[1]}/"
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith((own, "<frozen"))]
    line = f"the objective called sys.exit({error.code!r})" if isinstance(error, SystemExit) else None
    line = line or "".join(report.format_exception_only()).strip()
    return encodable(line)[:MAX_TEXT], encodable("".join(report.format()))[-MAX_TEXT:]
