"""The files that a log's results depend on: which they are, and whether one has changed."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.objectives.messages import Usage
from hptune.objectives.reach import SCRIPTS, existing, is_script, reach
from hptune.objectives.sources import restored, storable
from hptune.objectives.template import Template
from hptune.results.log import Log
from hptune.search.fingerprints import CONFIGS, MISSING, Fingerprints

WRITTEN = "written"  # in place of a fingerprint: trials write this file, so its changes mean nothing
CHECK_SHARE = 0.02  # of the run's time, at most


class Inputs:
    """Nothing shows what a command opens, so a file that changes in the first trial, or in two, counts as an output."""

    def __init__(self, log: Log, experiment: Experiment) -> None:
        self.log, self.experiment, self._began = log, experiment, time.time()
        self._roots = [*map(Path, experiment.folders), log.files.log.parent]
        self._watched = [Path(os.path.abspath(os.path.expanduser(name))) for name in experiment.watch]
        self._prints = Fingerprints(self._is_ours, self._watched)
        self._strict: set[str] = set()  # checked before each trial: never outputs
        self._fresh: set[str] = set()  # no trial has shown yet whether they are outputs
        self._data: dict[str, str] = {}  # checked now and then, against these fingerprints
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

    def changes(self, only_code: bool = False) -> list[str]:
        """Since the log's last run. Before a trial has succeeded, only code is known not to be an output."""
        prints = {key: mark for key, mark in self.log.state.sources.items() if mark != WRITTEN}
        return [self._describe(key) for key in self._changed(prints) if not only_code or key.endswith(SCRIPTS)]

    def _changed(self, prints: dict[str, str]) -> list[str]:
        return [key for key, mark in prints.items() if not self._prints.matches(self._path(key), mark)]

    def _describe(self, key: str) -> str:
        return f"{restored(key)} {'changed' if self._path(key).exists() else 'is gone'}"

    def begin(self) -> None:
        """Accept the files as they are now, and add those that the experiment names."""
        sources, succeeded = self.log.state.sources, any(not trial.failed for trial in self.log.trials.values())
        for key, mark in list(sources.items()):
            sources[key] = mark if mark == WRITTEN else self._prints.renewed(self._path(key), mark)
            if sources[key] == MISSING:
                del sources[key]
        for name, path in zip(self.experiment.watch, self._watched, strict=True):
            if not path.exists():
                raise InputError(f"there is no {name}. A relative path starts at the current folder", "watch")
        code, named = self._named()
        config = [Path(self.experiment.config).absolute()] if self.experiment.config else []
        strict = {self._key(path, code=True) for path in code} | set(
            map(self._key, self._expand([*self._watched, *config]))
        )
        for key in sorted(strict | set(map(self._key, self._expand(named)))):
            if key not in sources or (key in strict and sources[key] == WRITTEN):
                sources[key] = self._prints.of(self._path(key))
                self._fresh.add(key)
        self._strict = strict
        self._data = {key: mark for key, mark in sources.items() if mark != WRITTEN and key not in strict}
        if not self.experiment.command:  # a worker keeps the code that it has loaded, and a new one reports it again
            self._data = {key: mark for key, mark in self._data.items() if not key.endswith(".py")}
        self._fresh = (self._fresh if succeeded else set(self._data)) - strict
        self._promote(self._data.keys() - self._fresh)

    def _named(self) -> tuple[set[Path], set[Path]]:
        """The code of a command, and the other paths that the experiment or that code names."""
        choices = _texts([getattr(parameter, "values", []) for parameter in self.experiment.space.values()])
        values = [*_texts(self.experiment.args), *filter(os.path.isfile, choices)]
        if not self.experiment.command:
            return set(), existing(values, [Path.cwd()])
        return reach(Template(self.experiment.command).words, values)

    def _expand(self, paths: Iterable[Path]) -> set[Path]:
        return {each for path in paths if not self._is_ours(path) for each in [path, *self._prints.members(path)]}

    def _promote(self, keys: Iterable[str]) -> None:
        """Every trial of a command reads its scripts, programs and configuration anew."""
        for key in list(keys) if self.experiment.command else ():
            path = self._path(key)
            if path.suffix in CONFIGS or is_script(path) or (path.is_file() and os.access(path, os.X_OK)):
                self._strict.add(key)
                del self._data[key]

    def edits(self, at_end: bool = False) -> list[str]:
        """What has changed during the run. Data counts only at the end, when it is known not to be an output."""
        edited = self._changed({key: self.log.state.sources[key] for key in self._strict}) if self._strict else []
        return [f"{self._describe(key)} during the run" for key in sorted({*edited, *(self._edited if at_end else ())})]

    def edited_code(self, usage: Usage) -> list[str]:
        """What a worker has loaded in another version than the log knows."""
        known, loaded = self.log.state.sources, self._loaded(usage)
        edited = [key for key, mark in loaded.items() if known.get(key, WRITTEN).split()[0] not in (mark, WRITTEN)]
        return [f"{restored(key)} changed during the run" for key in edited if ":" not in known[key].split()[0]]

    def _loaded(self, usage: Usage) -> dict[str, str]:
        return {self._key(restored(path), code=True): mark for path, mark in usage.code.items()}

    def news(self, usage: Usage | None, succeeded: bool) -> dict[str, str]:
        """After a trial: what to add to the log's sources."""
        news = self._used(usage) if usage else {}
        if self._data and ((succeeded and self._fresh) or time.monotonic() > self._due):
            began = time.monotonic()
            for key in self._changed(self._data):
                if key in self._fresh or key in self._edited:
                    news[key] = WRITTEN
                else:
                    self._edited.add(key)
                    self._data[key] = self._prints.of(self._path(key))
            self._due = (now := time.monotonic()) + (now - began) / CHECK_SHARE
        for key in [key for key, mark in news.items() if mark == WRITTEN]:
            self._data.pop(key, None)
            self._edited.discard(key)
        if succeeded and self._fresh:
            self._promote(self._fresh & self._data.keys())
            self._fresh = set()
        return news

    def _used(self, usage: Usage) -> dict[str, str]:
        known = self.log.state.sources
        written = {self._key(restored(path)) for path in usage.written} - self._strict
        news = {key: mark for key, mark in self._loaded(usage).items() if key not in known}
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
