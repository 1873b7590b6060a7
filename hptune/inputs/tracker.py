"""The files that a log's results depend on: which they are, and whether one has changed."""

import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.inputs.fingerprints import CONFIGS, MISSING, Fingerprints
from hptune.inputs.modules import restored, storable
from hptune.inputs.references import existing, is_script, reach
from hptune.objectives.messages import Usage
from hptune.objectives.template import Template
from hptune.storage.log import Log
from hptune.study.watching import UNSURE, WRITTEN, Watching


class Inputs:
    def __init__(self, log: Log, experiment: Experiment) -> None:
        self.log, self.experiment, self._began = log, experiment, time.time()
        self._roots = [*map(Path, experiment.folders), log.files.log.parent]
        self._watched = [Path(os.path.abspath(os.path.expanduser(name))) for name in experiment.watch]
        self._prints = Fingerprints(self._is_ours, self._watched)
        self._strict: set[str] = set()  # checked before each trial
        self._data = Watching(self._prints, self._may_be_in_output)  # checked now and then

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
        known = {key: mark for key, mark in sources.items() if mark != WRITTEN and not mark.startswith(UNSURE)}
        return [
            self._describe(key) for key in self._changed(known) if self._path(key).exists() or not self._in_output(key)
        ]

    def _changed(self, prints: dict[str, str]) -> list[str]:
        return [key for key, mark in prints.items() if not self._prints.matches(self._path(key), mark)]

    def _in_output(self, key: str) -> bool:
        return any(self.log.state.sources.get(str(folder)) == WRITTEN for folder in Path(key).parents)

    def _may_be_in_output(self, key: str) -> bool:
        folders = (self._data.files.get(str(folder)) for folder in Path(key).parents)
        return self._in_output(key) or any(folder and not folder.is_input for folder in folders)

    def _describe(self, key: str) -> str:
        return f"{restored(key)} {'changed' if self._path(key).exists() else 'is gone'}"

    def begin(self, accept: bool) -> None:
        """Add the files that the experiment names. Unless told to `accept` them, changes to unsure ones still count."""
        for name, path in zip(self.experiment.watch, self._watched, strict=True):
            if not path.exists():
                raise InputError(f"there is no {name}. A relative path starts at the current folder", "watch")
        code, named = self._named()
        config = [Path(self.experiment.config).absolute()] if self.experiment.config else []
        self._strict = {self._key(path, code=True) for path in code} | self._expand([*self._watched, *config])
        marks = dict.fromkeys(sorted(key for key in self._expand(named) if not self._in_output(key)), UNSURE)
        marks |= self.log.state.sources
        marks |= {key: UNSURE for key in sorted(self._strict) if marks.get(key, WRITTEN) == WRITTEN}
        sources = self.log.state.sources = {key: mark for key, mark in marks.items() if mark == WRITTEN}
        for key, mark in marks.items():
            if mark == WRITTEN or (present := self._prints.renewed(self._path(key), mark.lstrip(UNSURE))) == MISSING:
                continue
            sources[key] = present
            # A worker keeps the code that it has loaded, and a new one reports it again.
            if key not in self._strict and (self.experiment.command or not key.endswith(".py")):
                if mark.startswith(UNSURE):
                    sources[key] = UNSURE + present if accept or mark == UNSURE else mark
                self._data.add(key, self._path(key), sources[key])
        self._promote(sources)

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

    def _promote(self, keys: Iterable[str]) -> None:
        """Every trial of a command reads its scripts, programs and configuration anew."""
        for key in keys if self.experiment.command else ():
            if not (file := self._data.files.get(key)) or not file.is_input or not file.path.is_file():
                continue
            if key.endswith(CONFIGS) or is_script(file.path) or os.access(file.path, os.X_OK):
                self._strict.add(key)
                del self._data.files[key]

    def edits(self, at_end: bool = False) -> list[str]:
        """What has changed during the run. Data counts only at the end, when it is known not to be an output."""
        if not self._strict and not at_end:
            return []
        edited = self._changed({key: self.log.state.sources[key] for key in self._strict})
        edited += self._data.edited() if at_end else []
        return [f"{self._describe(key)} during the run" for key in sorted(edited)]

    def edited_code(self, usage: Usage) -> list[str]:
        """What a worker has loaded in another version than the log knows."""
        known = self.log.state.sources
        return [
            f"{restored(key)} changed during the run"
            for key, mark in self._loaded(usage).items()
            if known.get(key, mark).lstrip(UNSURE).split()[0] not in (mark, WRITTEN)
        ]

    def _loaded(self, usage: Usage) -> dict[str, str]:
        return {self._key(restored(path), code=True): mark for path, mark in usage.code.items()}

    def news(self, usage: Usage | None = None, age: float | None = None, at_end: bool = False) -> dict[str, str]:
        """What to add to the log's sources. The `age` in seconds is that of a whole trial which has just ended."""
        if not usage and not self._data.files:
            return {}
        if age is not None:
            self._data.note_whole_trial(age)
        news = self._data.check(at_end) | (self._used(usage) if usage else {})
        for key in (key for key, mark in news.items() if mark == WRITTEN):
            self._data.files.pop(key, None)
        self._promote(news)
        return news

    def _used(self, usage: Usage) -> dict[str, str]:
        known = self.log.state.sources
        written = {self._key(restored(path)) for path in usage.written} - self._strict
        news = {key: mark for key, mark in self._loaded(usage).items() if known.get(key, UNSURE)[0] == UNSURE}
        for name, modified in usage.read.items():
            if (key := self._key(path := Path(restored(name)))) in known or key in news or not self._is_data(path):
                continue
            if key in written:
                news[key] = WRITTEN
            elif (now := path.stat().st_mtime) <= self._began:
                news[key] = self._data.add(key, path, self._prints.of(path))
            else:  # what the trial read may be gone already
                news[key] = self._data.add(key, path, UNSURE + (self._prints.of(path) if now == modified else MISSING))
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
