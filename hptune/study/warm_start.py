"""Earlier searches to learn from: trial logs, and tables in CSV."""

import csv
import json
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.experiment.yaml_reader import resolve
from hptune.storage.log import Earlier, Log
from hptune.storage.results import Results
from hptune.values import Params, is_number, spell

BEST, OTHERS = 64, 64  # of a long search, the log keeps so many of the best trials and of the rest
MAX_RETUNES = 4  # a log learns from so many that it has replaced
RETUNED = "--retune"
_NO_VALUE = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-", "inf", "-inf")


def learn(log: Log, experiment: Experiment, replaced: Log | None) -> None:
    """Keep in the log what it learns from, so that a resume needs none of those files."""
    known = (replaced or log).state.earlier
    retuned = [search for search in known if search.source == RETUNED]
    if replaced and (search := _of_results(RETUNED, Results(replaced), experiment)).params:
        retuned.append(_checked(search, log.files.name, experiment, ""))
    by_source = {search.source: search for search in known}
    named = [by_source.get(name) or _read(name, experiment) for name in dict.fromkeys(experiment.learn_from)]
    log.state.earlier = retuned[-MAX_RETUNES:] + named


def _read(name: str, experiment: Experiment) -> Earlier:
    path = Path(os.path.expanduser(name))
    try:
        if path.suffix.lower() in (".csv", ".tsv"):
            search = _sample(name, sorted(_table(path, experiment), key=lambda pair: pair[1]))
        else:
            search = _of_results(name, Results.read(name), experiment)
    except InputError as error:
        raise InputError(str(error).split(". It was left")[0], "learn_from") from None
    except OSError as error:
        raise InputError(
            f"cannot read {name}: {error.strerror}. A path starts at the current folder", "learn_from"
        ) from None
    except UnicodeError:
        raise InputError(f"{name} is not in UTF-8. Save it as CSV in UTF-8", "learn_from") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{name}: {error}", "learn_from") from None
    return _checked(search, name, experiment, "learn_from")


def _checked(search: Earlier, name: str, experiment: Experiment, key: str) -> Earlier:
    if not search.params:
        raise InputError(f"{name} has no trial with a result. Leave it out", key)
    if not any(params.keys() & experiment.search_space.dimensions.keys() for params in search.params):
        theirs = ", ".join(list(search.params[0])[:20])
        raise InputError(f"{name} shares no parameter with the space. It has: {theirs}. Use the same names", key)
    return search


def _of_results(source: str, results: Results, experiment: Experiment) -> Earlier:
    """By the log's own metric and direction. Of a trade-off, by the present metric if it has that one."""
    goal, ranked, name = results.goal, results.ranked, experiment.goal.metrics[0]
    if goal.tradeoff and not experiment.goal.tradeoff and name in goal.metrics:
        ranked = sorted(ranked, key=lambda trial: goal.losses(trial.metrics)[goal.metrics.index(name)])
    by_place = goal.tradeoff or results.repeated
    picked = [(ranked[n].params, n if by_place else goal.losses(ranked[n].metrics)[0]) for n in _places(len(ranked))]
    stopped = [trial.params for trial in results.trials[:OTHERS] if trial.status == "stopped"]
    return _sample(source, picked + [(params, picked[-1][1]) for params in stopped if picked])


def _places(count: int) -> list[int]:
    return [*range(min(count, BEST)), *range(BEST, count, math.ceil(max(1, count - BEST) / OTHERS))]


def _sample(source: str, pairs: list[tuple[Params, float]]) -> Earlier:
    """`pairs` are best first."""
    pairs = [pairs[place] for place in _places(len(pairs))]
    return Earlier(source, [params for params, _ in pairs], [loss for _, loss in pairs])


def _table(path: Path, experiment: Experiment) -> Iterator[tuple[Params, float]]:
    """Each row that has a result. hptune's and Optuna's own tables put `params.` or `params_` before some names."""
    space, metric = experiment.search_space, experiment.goal.metrics[0]
    with path.open(newline="", encoding="utf-8-sig") as file:
        first = file.readline()
        file.seek(0)
        rows = csv.reader(file, delimiter=max(",;\t", key=first.count), skipinitialspace=True, strict=True)
        header = [name.strip() for name in next(rows, [])]
        columns = {n: c for n in space.names if (c := _column(header, f"params.{n}", f"params_{n}", n)) is not None}
        result = _column(header, f"metrics.{metric}", metric, *["value"] * ("value" not in space.names))
        if result is None or not columns:
            lack = f"has no column '{metric}'" if result is None else "shares no parameter with the space"
            raise ValueError(f"it {lack}. Its first line must name the columns, and has: {', '.join(header[:30])}")
        for row in rows:
            if any(row) and row != header and (len(row) < len(header) or any(row[len(header) :])):
                raise ValueError(f"line {rows.line_num} has {len(row)} cells, and the first has {len(header)}")
            if any(row) and row != header and row[result].strip().lower() not in _NO_VALUE:
                cells = {name: text for name, column in columns.items() if (text := row[column].strip())}
                params = {name: _value(text, name, experiment, rows.line_num) for name, text in cells.items()}
                yield params, experiment.goal.loss(_number(row[result].strip(), metric, rows.line_num))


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
