"""Metrics in the files that `metrics.file` names."""

import glob
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from hptune.objectives.messages import Job, Task
from hptune.objectives.reading.file_state import FileState
from hptune.objectives.reading.formats import MetricsFile, Row, is_events
from hptune.objectives.reading.parsing import Parser
from hptune.objectives.reading.reader import Reader, Unreadable
from hptune.objectives.reporter import TrialError
from hptune.objectives.template import fill, placeholders
from hptune.storage.form import FILE
from hptune.storage.trial import Metrics
from hptune.values import encodable, spell

POLL_SECONDS = 0.05
POLL_SHARE = 0.05  # of a trial's time, at most
CLOCK_TICK = 0.02  # seconds within which two writes may get the same time
MAX_SEARCHED = 5000  # entries of the current folder, in the search for files that a trial wrote

OWN_FILE = ("trial.dir", "trial.number")  # the placeholders that give each trial a file of its own


def has_own_file(pattern: str) -> bool:
    return any(each.name in OWN_FILE for each in placeholders(pattern))


def file_pattern(job: Job, task: Task) -> str:
    """`metrics.file` as a glob for this trial."""
    values = task.params | job.args
    values |= {"trial.dir": str(job.folder(task.number)), "trial.number": task.number, "trial.seed": task.seed}
    pattern = os.path.expanduser(job.metrics["file"])
    return fill(pattern, {each: glob.escape(spell(values.get(each.name))) for each in placeholders(pattern)})


def matches(pattern: str) -> list[str]:
    """A folder stands for the TensorBoard events in it."""
    found: set[str] = set()
    for path in glob.glob(pattern, recursive=True):
        inside = os.path.join(glob.escape(path), "**", "*tfevents*")
        found.update(glob.glob(inside, recursive=True) if os.path.isdir(path) else [path])
    return sorted(map(os.path.abspath, found))


def nearby(job: Job, task: Task) -> list[str]:
    """Files that may hold metrics, in the trial's folder and in the current one."""
    entries = [*islice(_walk(str(job.folder(task.number)), ""), MAX_SEARCHED)]
    entries += islice(_walk(os.getcwd(), job.trials), MAX_SEARCHED)
    return [path for path in entries if path.endswith((".csv", ".tsv", ".json", ".jsonl")) or is_events(path)]


def _walk(top: str, trials: str) -> Iterator[str]:
    """The nearest first, without hidden folders, virtual environments and what belongs to the log."""
    folders, ours = [top], re.compile(rf"{re.escape(trials.removesuffix('trials') or '//')}(json|csv|trials|backup-)")
    for folder in folders:
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, MAX_SEARCHED // 10):
                if not entry.name.startswith(".") and not ours.match(entry.path):
                    yield entry.path
                    if entry.is_dir(follow_symlinks=False) and not os.path.exists(f"{entry.path}/pyvenv.cfg"):
                        folders.append(entry.path)


def states_of(paths: list[str]) -> dict[str, FileState]:
    return {path: state for path in paths if (state := FileState.of(path))}


def states_before(paths: list[str]) -> dict[str, FileState]:
    states = states_of(paths)
    if any(abs(time.time() - state.changed / 1e9) < CLOCK_TICK for state in states.values()):
        time.sleep(CLOCK_TICK)  # or the same content, written again at once, would look untouched
    return states


class Files:
    """A file is read from its start whenever it has changed, since Lightning rewrites its CSV to add a column."""

    def __init__(self, parser: Parser, pattern: str, before: dict[str, FileState]) -> None:
        self._parser, self.pattern, self._before = parser, pattern, before
        self._only = parser.job.metrics.get("lines", "")
        self._files: dict[str, MetricsFile] = {}
        self._seen: dict[str, tuple[FileState, int]] = {}  # and how many of its rows have been read
        self._shown: dict[str, str] = {}
        self._due, self._metric = 0.0, parser.job.metric

    def written(self) -> dict[str, FileState]:
        return {
            path: state for path, state in states_of(matches(self.pattern)).items() if state != self._before.get(path)
        }

    def _rows(self, path: str, finished: bool) -> Iterator[Row]:
        if path not in self._files:
            self._files[path] = MetricsFile(path, self._before.get(path), self._parser.job.needs)
            self._shown[path] = shown(path)
        return self._files[path].rows(finished)

    def poll(self, reader: Reader) -> None:
        """Feed the new rows. Whatever is wrong with a file may be right by the trial's end."""
        if (began := time.monotonic()) < self._due:
            return
        worked, known = time.process_time(), len(self._files)
        for path, state in self.written().items():
            last, count = self._seen.get(path, (None, 0))
            with suppress(OSError, Unreadable):
                for row in islice(self._rows(path, finished=False), count, None) if state != last else ():
                    count += 1
                    self._add(reader, path, row)
            self._seen[path] = state, count
        worked = time.process_time() - worked if len(self._files) == known else 0  # a new file may need an import
        self._due = began + max(POLL_SECONDS, worked / POLL_SHARE, 2 * (time.monotonic() - began))

    def read(self, reader: Reader) -> None:
        """Feed all rows, once the command has ended."""
        for path in self.written():
            try:
                for row in self._rows(path, finished=True):
                    self._add(reader, path, row)
            except OSError as error:
                raise Unreadable(f"cannot read {path}: {error.strerror}") from None

    def steps(self) -> list[Metrics]:
        """The whole rows with a value for the metric, in files that an interrupted attempt has left."""
        found = []
        with suppress(OSError, Unreadable, TrialError):
            for path in self.written():
                for row in filter(self._is_wanted, self._rows(path, finished=False)):
                    metrics, mentions = self._parser.row(row.values)
                    values = {name: value for name, _, value, *_ in mentions if not isinstance(value, str)}
                    if self._metric in values and row.is_step:
                        found.append(metrics | values)
        return found

    def _is_wanted(self, row: Row) -> bool:
        return not self._only or any(self._only in value for value in row.values.values() if isinstance(value, str))

    def _add(self, reader: Reader, path: str, row: Row) -> None:
        if not self._is_wanted(row):
            return
        metrics, mentions = self._parser.row(row.values, f"{path}\n")
        if type(value := row.values.get(name := self._metric)) in (list, dict):
            raise Unreadable(f"'{name}' in {path} is not one number: {spell(value)[:200]}. Name a number in the file")
        place = f"{self._shown[path]}, {row.place}" if row.place else self._shown[path]
        reader.add(FILE, metrics, mentions, place, row.is_step)


def shown(path: str) -> str:
    return encodable(path.removeprefix(f"{os.getcwd()}/"))
