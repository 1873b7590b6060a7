"""The rows that a command's trackers pass on. `inputs/observer/hptune_trackers.py` writes them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hptune.objectives.reading.labels import splits_in
from hptune.objectives.reading.parsing import Parser
from hptune.objectives.reading.reader import Reader
from hptune.values import spell


def tracker_rows(lines: list[str]) -> Iterator[list[Any]]:
    for line in lines:
        with suppress(ValueError):  # cut short by a kill
            yield json.loads(line)


def feed_rows(parser: Parser, reader: Reader, lines: list[str]) -> None:
    for tracker, label, step, values in tracker_rows(lines):
        if tracker == "tensorboard":
            label = splits_in(label)  # of the writer's folder, whose name may differ in each trial
        metrics, mentions, _ = parser.row(values if step is None else {"step": step} | values, label)
        reader.note_others(metrics)
        found = ", ".join(f"{name} = {spell(value)}" for name, _, value, *_ in mentions)
        origin = f"{tracker}: {found}" if step is None else f"{tracker}, step {step}: {found}"
        # MLflow gives step 0 to every value that was logged without one, so that counts nothing.
        reader.add(tracker, metrics, mentions, step and (step, metrics.get("epoch")), origin)
