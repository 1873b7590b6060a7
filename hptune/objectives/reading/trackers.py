"""The rows that a command's trackers pass on. `inputs/observer/hptune_trackers.py` writes them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from hptune.objectives.reading.parsing import Parser
from hptune.objectives.reading.reader import Reader
from hptune.values import spell


class TrackerRow(NamedTuple):
    tracker: str
    label: str
    step: float | None
    values: dict[str, float]


def tracker_rows(lines: Iterable[str]) -> Iterator[TrackerRow]:
    for line in lines:
        with suppress(ValueError):  # cut short by a kill
            yield TrackerRow(*json.loads(line))


def in_order(rows: Iterable[TrackerRow]) -> list[TrackerRow]:
    """MLflow's autolog sends its rows from several threads, and MLflow itself goes by their steps."""
    return sorted(rows, key=lambda row: (row.step or 0) if row.tracker == "mlflow" else -1)


def feed_rows(parser: Parser, reader: Reader, rows: Iterable[TrackerRow]) -> None:
    for tracker, label, step, values in rows:
        metrics, mentions, _ = parser.row(values if step is None else {"step": step} | values, label)
        reader.gathered.note_others(metrics)
        found = ", ".join(f"{name} = {spell(value)}" for name, _, value, *_ in mentions)
        origin = f"{tracker}: {found}" if step is None else f"{tracker}, step {step}: {found}"
        # MLflow gives step 0 to every value that was logged without one, so that counts nothing.
        reader.add(tracker, metrics, mentions, step and (step, metrics.get("epoch")), origin)
