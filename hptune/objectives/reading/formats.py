"""The rows of a metrics file: CSV, JSON Lines, one JSON document, or TensorBoard events."""

import csv
import io
import json
import math
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

from hptune.errors import missing_extra
from hptune.objectives.reading.file_state import FileState
from hptune.objectives.reading.gathering import Unreadable
from hptune.objectives.reading.lines import MAX_LINE
from hptune.objectives.reading.numbers import NUMBER, number
from hptune.objectives.reading.parsing import json_object

MAX_DOCUMENT = 100_000_000  # bytes
MAX_TITLE_LINES = 100  # above a CSV's header

MAX_EVENT = 1 << 16  # bytes; a larger one holds an image or a graph
_RECORD = struct.Struct("<Q4x")
_TENSOR_TYPES = {1: ("float_val", "<f4"), 2: ("double_val", "<f8"), 3: ("int_val", "<i4"), 9: ("int64_val", "<i8")}
_NUMBER = re.compile(NUMBER)


class Row(NamedTuple):
    values: dict[str, Any]
    place: str  # in the file, for people
    is_step: bool = True


def is_events(path: str) -> bool:
    return "tfevents" in os.path.basename(path)


class MetricsFile:
    def __init__(self, path: str, before: FileState | None, names: Sequence[str]) -> None:
        """`names` are those of which a CSV's header has at least one. The first is the metric."""
        self.path, self._before, self._names = path, before, set(names)
        self._metric = next(iter(names), None)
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
                yield from _with_divergence(
                    self._table(chain(head, lines), old_lines), self._metric if finished else None
                )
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
        if isinstance(document, dict) and isinstance(history := document.get("log_history"), list):  # Transformers'
            document, is_list = history, True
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


def _with_divergence(rows: Iterable[Row], metric: str | None) -> Iterator[Row]:
    """pandas writes NaN as an empty cell, and so does a logger for a row that is not about the metric.

    A row that has nothing which the steps lack is of their kind. If more such rows end the table than ever came between
    two steps, the metric was NaN.
    """
    columns, gap, usual_gap, last = set[str](), 0, 0, None
    for row in rows:
        yield row
        if metric in row.values:
            columns, gap, usual_gap = set(row.values), 0, max(gap, usual_gap)
        elif row.values and (not columns or columns.issuperset(row.values)):
            gap, last = gap + 1, row
    if metric and columns and last and gap > usual_gap:
        yield Row(last.values | {metric: math.nan}, last.place)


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
            from tensorboard.compat.proto.event_pb2 import Event
        except ModuleNotFoundError:
            raise Unreadable(f"{path} holds TensorBoard events. {missing_extra('tensorboard')}") from None
        self._path, self._decode, self._offset, self._rows = path, Event.FromString, 0, list[Row]()

    def rows(self) -> list[Row]:
        for event in self._new_events():
            for value in event.summary.value:
                if (scalar := _scalar(value)) is not None:
                    place = f"step {event.step}"
                    if not self._rows or self._rows[-1].place != place or value.tag in self._rows[-1].values:
                        self._rows.append(Row({"step": event.step}, place))
                    self._rows[-1].values[value.tag] = scalar
        return self._rows

    def _new_events(self) -> Iterator[Any]:
        """A record is a length, a checksum, an event and a checksum. TensorBoard's reader is slow at those sums."""
        from google.protobuf.message import DecodeError

        with open(self._path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            while file.seek(self._offset) + _RECORD.size <= size:
                (length,) = _RECORD.unpack(file.read(_RECORD.size))
                if (end := self._offset + _RECORD.size + length + 4) > size:
                    return
                try:
                    yield from [self._decode(file.read(length))] if length < MAX_EVENT else []
                except DecodeError:
                    raise Unreadable(f"{self._path} is damaged after {self._offset:,} bytes") from None
                self._offset = end


def _scalar(value: Any) -> float | None:
    """A summary's number, which may be a tensor without dimensions."""
    import numpy as np

    if value.HasField("simple_value"):
        return float(str(np.float32(value.simple_value)))  # 0.1, and not 0.10000000149
    tensor = value.tensor
    if tensor.tensor_shape.dim or tensor.dtype not in _TENSOR_TYPES:
        return None
    field, kind = _TENSOR_TYPES[tensor.dtype]
    numbers = np.frombuffer(tensor.tensor_content, kind) if tensor.tensor_content else getattr(tensor, field)
    return float(str(np.array(numbers, kind)[0])) if len(numbers) else None
