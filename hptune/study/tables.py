"""A table of results in CSV, as `learn_from` and `hptune add` read it."""

import csv
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TextIO

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.experiment.yaml_reader import resolve
from hptune.storage.trial import Metrics
from hptune.values import Params, is_number, spell

_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "-inf")


class Row(NamedTuple):
    line: int
    params: Params
    metrics: Metrics


def read_table(name: str, experiment: Experiment, metrics: Sequence[str]) -> list[Row]:
    """The rows that have a value for the first of `metrics`."""
    try:
        with open(os.path.expanduser(name), newline="", encoding="utf-8-sig") as file:
            return list(_rows(file, experiment, metrics))
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. A path starts at the current folder") from None
    except UnicodeError:
        raise InputError(f"{name} is not in UTF-8. Save it as CSV in UTF-8") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{name}: {error}") from None


def _rows(file: TextIO, experiment: Experiment, metrics: Sequence[str]) -> Iterator[Row]:
    """hptune's and Optuna's own tables put `params.` or `params_` before some names."""
    names, first = experiment.search_space.names, file.readline()
    file.seek(0)
    rows = csv.reader(file, delimiter=max(",;\t", key=first.count), skipinitialspace=True, strict=True)
    header = [name.strip() for name in next(rows, [])]
    advice = f"Its first line must name the columns, and has: {', '.join(header[:30])}"
    columns = {n: c for n in names if (c := _column(header, f"params.{n}", f"params_{n}", n)) is not None}
    results = {}
    for metric in metrics:
        as_in_optuna = ["value"] if metric == metrics[0] and "value" not in names else []
        if (column := _column(header, f"metrics.{metric}", metric, *as_in_optuna)) is None:
            raise ValueError(f"it has no column '{metric}'. {advice}")
        results[metric] = column
    if not columns:
        raise ValueError(f"it shares no parameter with the space. {advice}")
    for row in rows:
        cells, line = [cell.strip() for cell in row], rows.line_num
        if not any(cells) or cells == header:
            continue
        if len(cells) < len(header) or any(cells[len(header) :]):
            raise ValueError(f"line {line} has {len(cells)} cells, and the first has {len(header)}")
        if cells[results[metrics[0]]].lower() not in _NO_VALUE:
            params = {name: _value(cells[at], name, experiment, line) for name, at in columns.items() if cells[at]}
            yield Row(line, params, {name: _number(cells[at], name, line) for name, at in results.items()})


def _column(header: list[str], *names: str) -> int | None:
    for spelling in (str, str.casefold):
        for name in names:
            if len(found := [n for n, each in enumerate(header) if spelling(each) == spelling(name)]) > 1:
                raise ValueError(f"two columns are named '{name}'. Keep one")
            if found:
                return found[0]
    return None


def _value(text: str, name: str, experiment: Experiment, line: int) -> Any:
    """A category that the space no longer has is kept as text. Text in place of a number is a mistake."""
    dimension = experiment.search_space.dimensions[name]
    readings = [text, text.removeprefix("'"), resolve(text), resolve(text.lower().replace("none", "null"))]
    with suppress(ValueError, RecursionError):
        readings += [json.loads(text)] if text[0] in "[{" else []
    for reading in readings:
        if dimension.contains(reading):
            return reading
    return _number(text, name, line) if dimension.ordered and text.lower() not in _NO_VALUE else text


def _number(text: str, name: str, line: int) -> float:
    if not (is_number(value := resolve(text)) and math.isfinite(value)):
        fix = "Write it with a decimal point, and without separators or units"
        raise ValueError(f"line {line}: {name} is {spell(text)[:40]}, which is not a number. {fix}")
    return value
