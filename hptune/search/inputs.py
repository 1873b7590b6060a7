"""The files that a log's results depend on: which they are, and whether one has changed."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.objectives.messages import Usage
from hptune.objectives.reach import existing, is_script, reach
from hptune.objectives.sources import restored, storable
from hptune.objectives.template import Template
from hptune.results.log import Log
from hptune.search.fingerprints import CONFIGS, MISSING, Fingerprints

WRITTEN = "written"  # in place of a fingerprint: trials write this file, so its changes mean nothing
UNTRIED = "?"  # before a fingerprint: no trial has shown yet whether trials write this file
CHECK_SHARE = 0.02  # of the run's time, at most


class Inputs:
    """Nothing shows what a command opens, so a file that changes in the first trial, or in two, counts as an output."""

    def __init__(self, log: Log, experiment: Experiment) -> None:
        self.log, self.experiment, self._began = log, experiment, time.time()
        self._roots = [*map(Path, experiment.folders), log.files.log.parent]
        self._watched = [Path(os.path.abspath(os.path.expanduser(name))) for name in experiment.watch]
        self._prints = Fingerprints(self._is_ours, self._watched)
        self._strict: set[str] = set()  # checked before each trial
        self._data: dict[str, str] = {}  # checked now and then, against these fingerprints
        self._untried: set[str] = set()
        self._edited: set[str] = set()  # data that has changed once
        self._due = 0.0

    def _key(self, path: str | Path, code: bool = False) -> str:
        """From the log's folder, so that a project can be moved together with its log."""
        if code or any(Path(path).is_relative_to(root) for root in self._roots):
            path = os.path.relpath(os.path.realpath(path) if code else path, self.log.files.log.parent)
        return storable(str(path))

    def _path(self, key: str) -> Path:
        return Path(os.path.normpath(self.log.files.log.parent / restored(key)))

    def _is_ours(self, path: Path) -> bool:
        return path == self.experiment.file or self.log.files.owns(path)

    def changes(self) -> list[str]:
        """Since the log's last run. What is gone from a folder that trials write in was probably theirs."""
        sources = self.log.state.sources
        known = {key: mark for key, mark in sources.items() if mark != WRITTEN and not mark.startswith(UNTRIED)}
        return [
            self._describe(key) for key in self._changed(known) if self._path(key).exists() or not self._in_output(key)
        ]

    def _changed(self, prints: dict[str, str]) -> list[str]:
        return [key for key, mark in prints.items() if not self._prints.matches(self._path(key), mark)]

    def _in_output(self, key: str) -> bool:
        return any(self.log.state.sources.get(str(folder)) == WRITTEN for folder in Path(key).parents)

    def _describe(self, key: str) -> str:
        return f"{restored(key)} {'changed' if self._path(key).exists() else 'is gone'}"

    def begin(self) -> None:
        """Accept the files as they are now, and add those that the experiment names."""
        for name, path in zip(self.experiment.watch, self._watched, strict=True):
            if not path.exists():
                raise InputError(f"there is no {name}. A relative path starts at the current folder", "watch")
        code, named = self._named()
        config = [Path(self.experiment.config).absolute()] if self.experiment.config else []
        self._strict = {self._key(path, code=True) for path in code} | self._expand([*self._watched, *config])
        marks = dict.fromkeys(sorted(key for key in self._expand(named) if not self._in_output(key)), UNTRIED)
        marks |= self.log.state.sources
        marks |= {key: UNTRIED for key in sorted(self._strict) if marks.get(key, WRITTEN) == WRITTEN}
        sources = self.log.state.sources = {key: mark for key, mark in marks.items() if mark == WRITTEN}
        for key, mark in marks.items():
            if mark == WRITTEN or (present := self._prints.renewed(self._path(key), mark.lstrip(UNTRIED))) == MISSING:
                continue
            if key not in self._strict and mark.startswith(UNTRIED):
                self._untried.add(key)
            sources[key] = UNTRIED * (key in self._untried) + present
            # A worker keeps the code that it has loaded, and a new one reports it again.
            if key not in self._strict and (self.experiment.command or not key.endswith(".py")):
                self._data[key] = present
        self._untried &= self._data.keys()
        self._promote(self._data.keys() - self._untried)

    def _named(self) -> tuple[set[Path], set[Path]]:
        """The code of a command, and the other paths that the experiment or that code names."""
        choices = _texts([getattr(parameter, "values", []) for parameter in self.experiment.space.values()])
        values = [*_texts(self.experiment.args), *filter(os.path.isfile, choices)]
        if not self.experiment.command:
            return set(), existing(values, [Path.cwd()])
        return reach(Template(self.experiment.command).words, values)

    def _expand(self, paths: Iterable[Path]) -> set[str]:
        theirs = (path for path in paths if not self._is_ours(path))
        return {self._key(each) for path in theirs for each in [path, *self._prints.members(path)]}

    def _is_typed(self, key: str) -> bool:
        """Whether it is of a kind that people edit and trials seldom write."""
        return key.endswith(CONFIGS) or is_script(self._path(key))

    def _promote(self, keys: Iterable[str]) -> None:
        """Every trial of a command reads its scripts, programs and configuration anew."""
        for key in list(keys) if self.experiment.command else ():
            if self._is_typed(key) or (self._path(key).is_file() and os.access(self._path(key), os.X_OK)):
                self._strict.add(key)
                del self._data[key]

    def edits(self, at_end: bool = False) -> list[str]:
        """What has changed during the run. Data counts only at the end, when it is known not to be an output."""
        if not self._strict and not at_end:
            return []
        edited = self._changed({key: self.log.state.sources[key] for key in self._strict})
        return [f"{self._describe(key)} during the run" for key in sorted({*edited, *(self._edited if at_end else ())})]

    def edited_code(self, usage: Usage) -> list[str]:
        """What a worker has loaded in another version than the log knows."""
        known = {
            key: mark.lstrip(UNTRIED).split()[0] for key, mark in self.log.state.sources.items() if mark != WRITTEN
        }
        return [
            f"{restored(key)} changed during the run"
            for key, mark in self._loaded(usage).items()
            if known.get(key, mark) != mark
        ]

    def _loaded(self, usage: Usage) -> dict[str, str]:
        return {self._key(restored(path), code=True): mark for path, mark in usage.code.items()}

    def news(self, usage: Usage | None, succeeded: bool) -> dict[str, str]:
        """After a trial: what to add to the log's sources."""
        if not usage and not self._data:
            return {}
        news = self._used(usage) if usage else {}
        if self._data and ((succeeded and self._untried) or time.monotonic() > self._due):
            began = time.monotonic()
            for key in self._changed(self._data):
                if key in self._edited or (key in self._untried and not self._is_typed(key)):
                    news[key] = WRITTEN
                else:
                    self._edited.add(key)
                    self._data[key] = self._prints.of(self._path(key))
            self._due = (now := time.monotonic()) + (now - began) / CHECK_SHARE
        for key in [key for key, mark in news.items() if mark == WRITTEN]:
            self._data.pop(key, None)
            self._edited.discard(key)
        if succeeded and self._untried:
            inputs = self._untried & self._data.keys()
            news |= {key: self.log.state.sources[key].lstrip(UNTRIED) for key in inputs}
            self._promote(inputs - self._edited)
            self._untried = set()
        return news

    def _used(self, usage: Usage) -> dict[str, str]:
        known = self.log.state.sources
        written = {self._key(restored(path)) for path in usage.written} - self._strict
        news = {key: mark for key, mark in self._loaded(usage).items() if known.get(key, UNTRIED)[0] == UNTRIED}
        for path in (Path(restored(path)) for path in usage.read):
            if (key := self._key(path)) not in known and key not in news and self._is_data(path):
                if key in written or path.stat().st_mtime > self._began:
                    news[key] = WRITTEN
                else:
                    news[key] = self._data[key] = self._prints.of(path)
        return news | {key: WRITTEN for key in written if known.get(key, news.get(key, WRITTEN)) != WRITTEN}

    def _is_data(self, path: Path) -> bool:
        """Hidden files outside the project are caches and settings."""
        hidden = any(part.startswith(".") for part in path.parts) and not any(map(path.is_relative_to, self._roots))
        return path.is_file() and not hidden and not self._is_ours(path) and not {".git", ".cache"} & set(path.parts)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        yield from (text for item in (value.values() if isinstance(value, dict) else value) for text in _texts(item))
