"""The rows of a metrics file: CSV, JSON Lines, one JSON document, or TensorBoard events."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from hptune.errors import missing_extra
from hptune.objectives.reading.file_state import FileState
from hptune.objectives.reading.lines import MAX_LINE
from hptune.objectives.reading.numbers import NUMBER, number
from hptune.objectives.reading.parsing import json_object
from hptune.objectives.reading.reader import Unreadable

MAX_DOCUMENT = 100_000_000  # bytes
MAX_TITLE_LINES = 100  # above a CSV's header

_NUMBER = re.compile(NUMBER)


class Row(NamedTuple):
    values: dict[str, Any]
    place: str  # in the file, for people
    is_step: bool = True


def is_events(path: str) -> bool:
    return "tfevents" in os.path.basename(path)


class MetricsFile:
    def __init__(self, path: str, before: FileState | None, names: Sequence[str]) -> None:
        """`names` are those of which a CSV's header has at least one."""
        self.path, self._before, self._names = path, before, set(names)
        self._events = Events(path) if is_events(path) else None

    def rows(self, finished: bool = True) -> Iterator[Row]:
        """All that are new since `before`. Until it is finished, the file may end in the middle of a row."""
        if self._events:
            yield from self._events.rows()
            return
        with open(self.path, "rb") as file:
            old_bytes = self._before.kept_in(file) if self._before else 0
            file.seek(0)
            old_lines = _count_lines(file, old_bytes)
            file.seek(0)
            text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
            lines: Iterator[str] = iter(lambda: text.readline(MAX_LINE), "")
            lines = lines if finished else (line for line in lines if line.endswith("\n"))
            head = _up_to_text(lines)
            first = head[-1].strip() if head else ""
            if json_object(first) is not None:
                yield from self._json_lines(chain(head, lines), old_lines)
            elif not first.startswith(("{", "[")):
                yield from self._table(chain(head, lines), old_lines)
            elif finished:
                file.seek(0)
                yield from self._document(file.read(MAX_DOCUMENT + 1), old_bytes)

    def _json_lines(self, lines: Iterable[str], old: int) -> Iterator[Row]:
        for count, line in enumerate(lines, 1):
            if count > old and line.strip():
                if (values := json_object(line)) is None:
                    raise Unreadable(f"line {count} of {self.path} is not one JSON object: {line.strip()[:200]}")
                yield Row(values, f"line {count}")

    def _document(self, content: bytes, old: int) -> Iterator[Row]:
        if len(content) > MAX_DOCUMENT:
            raise Unreadable(f"{self.path} is over {MAX_DOCUMENT // 10**6} MB. Write it as JSON Lines or CSV")
        try:
            is_list = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
            document = json.loads(content if is_list else content[old:])
            old_rows = len(json.loads(content[:old] + b"]")) if is_list and old else 0
        except (ValueError, RecursionError) as error:
            raise Unreadable(f"{self.path} is not valid JSON: {error}") from None
        if isinstance(document, dict):
            yield Row(document, "", is_step=False)
        for count, item in enumerate(document if is_list else (), 1):
            if count > old_rows and isinstance(item, dict):
                yield Row(item, f"item {count}")

    def _table(self, lines: Iterator[str], old: int) -> Iterator[Row]:
        above, delimiter, header = self._header(lines)
        table = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in table if header else ():
                cells, count = list(map(str.strip, cells)), above + table.line_num
                if not self._names.isdisjoint(cells):  # a run that adds to the file may write a header again
                    header = cells
                elif count > old and cells and not cells[0].startswith("#"):
                    yield Row(self._values(header, cells, delimiter, count), f"line {count}")
        except csv.Error as error:
            raise Unreadable(f"line {above + table.line_num} of {self.path} is not CSV: {error}") from None

    def _header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """The first line that has one of the names, or without names the first that is no comment."""
        for count, line in zip(range(1, MAX_TITLE_LINES), lines, strict=False):
            for delimiter in sorted(",;\t", key=line.count, reverse=True):
                row = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
                cells = list(map(str.strip, row))
                if not self._names.isdisjoint(cells) if self._names else any(cells) and line[0] != "#":
                    if twice := [name for name in self._names if cells.count(name) > 1]:
                        raise Unreadable(f"{self.path} has two columns called '{twice[0]}'. Give each its own name")
                    return count, delimiter, cells
        return 0, ",", []

    def _values(self, header: list[str], cells: list[str], delimiter: str, count: int) -> dict[str, Any]:
        if any(cells[len(header) :]):
            raise Unreadable(
                f"line {count} of {self.path} has more cells than the header: {delimiter.join(cells)[:200]}"
            )
        values: dict[str, Any] = {}
        for name, cell in zip(header, cells, strict=False):
            if cell:
                text = cell.replace(",", ".") if delimiter == ";" else cell  # semicolons go with decimal commas
                values[name] = number(text) if _NUMBER.fullmatch(text) else cell
        return values


def _count_lines(file: BinaryIO, size: int) -> int:
    """Those that begin in the first `size` bytes."""
    chunks = (file.read(min(1 << 20, size - start)) for start in range(0, size, 1 << 20))
    return sum(chunk.count(b"\n") for chunk in chunks) + bool(size)


def _up_to_text(lines: Iterator[str]) -> list[str]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    return head


class Events:
    """TensorBoard's scalars. Those that were written together, for one step, are a row."""

    def __init__(self, path: str) -> None:
        try:
            from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
        except ModuleNotFoundError:
            raise Unreadable(f"{path} holds TensorBoard events. {missing_extra('tensorboard')}") from None
        self._loader, self._rows = EventFileLoader(path), list[Row]()

    def rows(self) -> list[Row]:
        from tensorboard.util.tensor_util import make_ndarray

        for event in self._loader.Load():
            for value in event.summary.value:
                if not value.tensor.tensor_shape.dim and (array := make_ndarray(value.tensor)).dtype.kind in "fi":
                    place = f"step {event.step}"
                    if not self._rows or self._rows[-1].place != place or value.tag in self._rows[-1].values:
                        self._rows.append(Row({"step": event.step}, place))
                    self._rows[-1].values[value.tag] = float(str(array[()]))  # 0.1, and not 0.10000000149
        return self._rows
