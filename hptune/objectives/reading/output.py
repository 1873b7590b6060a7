"""Metrics in what a command prints."""

import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from hptune.objectives.reading.labels import SUMMARY, label_of, label_of_heading, under
from hptune.objectives.reading.lines import Lines
from hptune.objectives.reading.numbers import NUMBER, number
from hptune.objectives.reading.parsing import PAIR, Parser, json_object
from hptune.objectives.reading.reader import Reader, Unreadable
from hptune.results.form import EITHER, ERROR, JSON, OUTPUT

PATTERN_SECONDS = 2  # of processor time, for the lines of one chunk

_BARE = re.compile(rf"(?:\[1\] +)?({NUMBER})")  # R prints [1] before a number


class Output:
    """Feeds one reader with both streams."""

    def __init__(self, parser: Parser, reader: Reader) -> None:
        self._parser, self._reader, self._only = parser, reader, parser.job.metrics.get("lines", "")
        self._lines = Lines(), Lines()
        self._channels = (EITHER, EITHER) if parser.job.metrics else (OUTPUT, ERROR)
        # A nested name, val.loss, is in a line of JSON only by its parts.
        keys = {key for name in parser.names for key in (name, f'"{name.partition(".")[0]}"')}
        self._has_name = re.compile("|".join(map(re.escape, keys)) or "(?!)").search
        self._headings: dict[str, str] = {}

    def feed(self, is_error: bool, chunk: bytes) -> None:
        """An empty chunk ends its stream."""
        channel, lines = self._channels[is_error], self._lines[is_error].feed(chunk)
        if self._only:
            lines = [line for line in lines if self._only in line]
        if self._parser.pattern.pattern:
            return self._match(lines)
        unnamed: list[str] = []  # lines without a needed name are many, and are searched together
        for line in lines:
            if line[0] == "{" or self._has_name(line):
                if unnamed:
                    self._add_unnamed(channel, unnamed)
                    unnamed = []
                self._add(channel, line)
            else:
                unnamed.append(line)
                if line[-1] in ":{":
                    self._headings[channel] = label_of_heading(line)
        self._add_unnamed(channel, unnamed)
        if lines and not is_error:
            bare = _BARE.fullmatch(lines[-1])
            self._reader.bare = (number(bare[1]), lines[-1][:200]) if bare else None

    def _add_unnamed(self, channel: str, lines: list[str]) -> None:
        if pairs := dict(PAIR.findall("\0".join([line for line in lines if "=" in line or ":" in line]))):
            self._reader.add(channel, {name: number(text) for name, text in pairs.items()}, [], "")

    def _add(self, channel: str, line: str) -> None:
        if line[-1] == "}" and (start := line.find('{"') if line[0] != "{" else 0) >= 0:
            document = json_object(line[start:])
            if document and channel == ERROR:
                document.pop("status", None)  # there, it is some library's
            if document is not None and not start:
                return self._reader.add(JSON + channel, *self._parser.row(document), line)
            if document and (row := self._parser.row(document | {"status": None}, label_of(line[:start])))[1]:
                del row[0]["status"]
                return self._reader.add(channel, *row, line)
        metrics, mentions = self._parser.text(line)
        if heading := self._headings.get(channel):
            mentions = [(name, under(heading, label), value, unit, at) for name, label, value, unit, at in mentions]
            if heading == SUMMARY:
                del self._headings[channel]
        self._reader.add(channel, metrics, mentions, line)

    def _match(self, lines: list[str]) -> None:
        with _time_limit():
            found = [self._parser.groups(line) for line in lines]
        for line, (metrics, mentions) in zip(lines, found, strict=True):
            if self._has_name(line):
                others, named = self._parser.text(line)
                metrics, mentions = others | metrics, mentions + named
            if metrics or mentions:
                self._reader.add(EITHER, metrics, mentions, line)


@contextmanager
def _time_limit() -> Iterator[None]:
    """A signal is the one thing that interrupts a regular expression, and only the main thread gets signals."""

    def give_up(*_: object) -> NoReturn:
        raise Unreadable(
            f"metrics.pattern took more than {PATTERN_SECONDS} seconds on a few lines. Begin it with plain text in"
            " place of .*, and put no + or * around a group that has one inside"
        )

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, PATTERN_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
