"""The ranked table as CSV."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hptune.results.files import Files, own_name, replacing
from hptune.results.results import Results
from hptune.values import printable, spell

MARK = b"rank,number,"
MAX_EXTRA_METRICS = 100


def table_path(files: Files) -> Path:
    return own_name(files.sibling(".csv"), MARK)


def write_table(results: Results) -> Path:
    path = table_path(results.files)
    with replacing(path, results.files.scratch) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        csv.writer(text).writerows(_rows(results))
        text.detach()
    return path


def _rows(results: Results) -> Iterator[list[Any]]:
    goal, names = results.goal, results.parameter_names(results.ranked)
    reported = {name: None for trial in results.ranked for name in trial.metrics}
    extras = [name for name in reported if name not in (*goal.metrics, "seconds")][:MAX_EXTRA_METRICS]
    notes = ["count", "stderr"] * results.repeated + ["front"] * goal.tradeoff
    timed = "seconds" not in goal.metrics

    taken = {"rank", "number", *notes}
    header = ["rank", "number", *_distinct(list(goal.metrics), "metrics", taken), *notes]
    taken.add("seconds")
    header += _distinct(names, "params", taken) + _distinct(extras, "metrics", taken) + ["seconds"] * timed
    yield [_cell(name) for name in header]
    for place, trial in enumerate(results.ranked, 1):
        row = [place, trial.number, *(trial.metrics[name] for name in goal.metrics)]
        row += [trial.count, trial.stderr] * results.repeated + [_cell(place <= len(results.leaders))] * goal.tradeoff
        row += [_cell(trial.params.get(name, "")) for name in names]
        row += [_cell(trial.metrics.get(name, "")) for name in extras]
        yield row + [_cell(trial.metrics.get("seconds", trial.seconds))] * timed


def _distinct(names: list[str], prefix: str, taken: set[str]) -> list[str]:
    columns = [f"{prefix}.{name}" if name in taken else name for name in names]
    taken.update(columns)
    return columns


def _cell(value: Any) -> Any:
    """A number as it is, and text in a form that a spreadsheet will not run as a formula."""
    if type(value) in (float, int):
        return value
    text = printable(spell(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
