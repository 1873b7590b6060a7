"""One trial, from its task to its outcome."""

import os
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from hptune.errors import InputError
from hptune.objectives.conversion import encodable
from hptune.objectives.messages import Job, Outcome, Task, Usage
from hptune.objectives.reporter import Reporter, TrialError
from hptune.storage.trial import Steps

FOLDER_VARIABLE = "HPTUNE_TRIAL_DIR"
MAX_TEXT = 20_000  # characters of an error or a traceback
QUICK_SECONDS = 0.001


class Objective(Protocol):
    def set_up(self) -> None: ...

    def run(self, reporter: Reporter) -> None:
        """Run `reporter.task`. An InputError ends the run, and leaves the trial to run again."""

    def usage(self) -> Usage | None:
        """The user's files that may be news to the log."""


def load_objective(job: Job) -> Objective:
    if job.command:
        from hptune.objectives.command import Command

        return Command(job)
    from hptune.objectives.function import Function

    return Function(job)


class Runner:
    """Whatever the objective raises fails that trial alone."""

    def __init__(self, job: Job, objective: Objective, send: Callable[[Steps], None]) -> None:
        self.job, self.objective, self._send = job, objective, send
        self._make_folders = True  # unless trials are so quick that an unused folder would cost more than they do

    def run(self, task: Task) -> Outcome:
        folder = os.environ[FOLDER_VARIABLE] = self.job.folder_name(task.number)
        for path in (self.job.trials, folder) if self._make_folders else ():
            with suppress(OSError):  # it is there, or the log's own writes will say what is wrong
                os.mkdir(path)
        outcome = self._outcome(reporter := Reporter(self.job, task, self._send))
        reporter.close()
        outcome.usage, outcome.notes = self.objective.usage(), reporter.notes
        used = self._make_folders and not _remove_if_empty(folder)
        self._make_folders = used or outcome.seconds > QUICK_SECONDS or bool(outcome.error)
        return outcome

    def _outcome(self, reporter: Reporter) -> Outcome:
        try:
            try:
                self.objective.run(reporter)
            except BaseException:
                if not (reporter.stopped or reporter.error):  # StopTrial, or what a library has made of it
                    raise
            return reporter.finish()
        except BaseException as error:
            outcome = Outcome(reporter.task.number, "failed", reporter.seconds, curve=reporter.progress.curve or None)
            if (self.job.command or error is reporter.error) and isinstance(error, InputError):
                outcome.error = encodable(str(error))
                outcome.refusal = outcome.error, error.key
            else:
                outcome.error, outcome.traceback = describe(error)
            return outcome


def _remove_if_empty(folder: str) -> bool:
    with suppress(OSError):
        os.rmdir(folder)
        return True
    return False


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
