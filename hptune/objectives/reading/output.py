"""Metrics in what a command prints."""

import json
import re
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress, count
from typing import Any, NoReturn

from hptune.objectives.reading.labels import SUMMARY, label_of, label_of_heading, under
from hptune.objectives.reading.numbers import NUMBER, number
from hptune.objectives.reading.parsing import PAIR, Parser, json_object
from hptune.objectives.reading.reader import Reader, Unreadable
from hptune.storage.form import EITHER, ERROR, JSON, OUTPUT

PATTERN_SECONDS = 2  # of processor time, for the lines of one chunk

_BARE = re.compile(rf"(?:\[1\] +)?({NUMBER})")  # R prints [1] before a number


class Output:
    """Feeds one reader with both streams."""

    def __init__(self, parser: Parser, reader: Reader) -> None:
        self._parser, self._reader, self._only = parser, reader, parser.job.metrics.get("lines", "")
        self._channels = (EITHER, EITHER) if parser.job.metrics else (OUTPUT, ERROR)
        # JSON may escape a name, and shows a nested one such as val.loss in parts.
        ends = [
            json.dumps(re.split("[./]", name)[-1])[1:] for name in parser.names if not re.fullmatch(r"(?a)\w+", name)
        ]
        self._keys = {*parser.names, *ends, '"status"'}
        self._has_key = re.compile("|".join(map(re.escape, self._keys))).search
        self._headings: dict[str, str] = {}

    def feed(self, is_error: bool, lines: list[str]) -> None:
        channel = self._channels[is_error]
        if self._only:
            lines = [line for line in lines if self._only in line]
        if self._parser.pattern.pattern:
            return self._match(lines)
        since, has_keys = 0, any(map("".join(lines).__contains__, self._keys))
        for index in compress(count(), map(self._has_key, lines)) if has_keys else ():
            if since < index:
                self._add_others(channel, lines[since:index])
            self._add(channel, lines[index])
            since = index + 1
        self._add_others(channel, lines[since:])
        if lines and not is_error:
            bare = _BARE.fullmatch(lines[-1])
            self._reader.bare = (number(bare[1]), lines[-1][:200]) if bare else None

    def _add_others(self, channel: str, lines: list[str]) -> None:
        """Lines without a needed name. They may be very many, and only each name's latest value is of use."""
        objects: dict[str, Any] = {}
        texts = []
        for line in [line for line in lines if ":" in line or "=" in line]:
            if line[0] == "{" and (values := json_object(line)):
                objects |= values
            else:
                texts.append(line)
                if line[-1] in ":{":
                    self._headings[channel] = label_of_heading(line)
        if objects:
            self._reader.add(JSON + channel, *self._parser.row(objects), "")
        if pairs := dict(PAIR.findall("\0".join(texts))):
            self._reader.add(channel, {name: number(text) for name, text in pairs.items()}, [], "")

    def _add(self, channel: str, line: str) -> None:
        if line[-1] == "}" and (start := line.find("{")) >= 0 and (document := json_object(line[start:])):
            if start or channel == ERROR:
                document.pop("status", None)  # it is some library's, and fails no trial
            if not start:
                return self._reader.add(JSON + channel, *self._parser.row(document), line)
            if (row := self._parser.row(document, label_of(line[:start])))[1]:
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
            if self._has_key(line):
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
