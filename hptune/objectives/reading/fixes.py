"""The YAML that picks one quantity from a command's output."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import yaml

from hptune.objectives.messages import Job
from hptune.objectives.reading.numbers import NUMBER
from hptune.objectives.reading.parsing import group_name
from hptune.objectives.reading.series import Series

CONTEXT = 200  # characters before a value


def metrics_key(**keys: Any) -> str:
    return f"metrics: {yaml.safe_dump(keys, default_flow_style=True, width=10**6, allow_unicode=True).strip()}"


def goal_key(job: Job, name: str, instead_of: str) -> str:
    """`minimize` or `maximize`, with another name in one metric's place."""
    sign = job.goal.signs[job.goal.metrics.index(instead_of)]
    names = [each for each, its in zip(job.goal.metrics, job.goal.signs, strict=True) if its == sign]
    names = [name if each == instead_of else each for each in names]
    key = {"minimize" if sign > 0 else "maximize": names if names[1:] else name}
    return yaml.safe_dump(key, default_flow_style=None if names[1:] else False, allow_unicode=True).strip()


def pick_key(job: Job, name: str, pick: str) -> str:
    return metrics_key(**job.metrics | {"pick": job.metrics.get("pick", {}) | {name: pick}})


def longer_name(job: Job, series: Series, rivals: list[Series]) -> str | None:
    """The key that names the metric with the word before it, as in `val Loss`, if only this series has that."""
    leads = [
        [sample.line[: sample.start][-CONTEXT:] for sample in (each.first, each.last)] for each in (series, *rivals)
    ]
    if series.name in job.goal.metrics and (
        word := re.search(rf"([^\W\d]+) {re.escape(series.name)}\W*$", leads[0][1])
    ):
        longer = f"{word[1]} {series.name}"
        has_it = [[bool(re.search(rf"{re.escape(longer)}\W*$", lead)) for lead in pair] for pair in leads]
        if all(has_it[0]) and sum(map(any, has_it[1:])) == 1:
            return goal_key(job, longer, series.name)
    return None


def column_key(lines: Iterable[str], name: str) -> str | None:
    """The pattern for a table that has the name in its header, as fastai and Ultralytics print."""
    for header, row in pairwise(line.split() for line in lines):
        if name in header and len(row) == len(header) and re.fullmatch(NUMBER, row[column := header.index(name)]):
            cells = [r"\S+"] * len(row)
            cells[0] = r"\d\S*" if row[0][0].isdigit() else re.escape(row[0])
            cells[column] = rf"(?P<{group_name(name)}>\S+)"
            return metrics_key(pattern="^" + r"\s+".join(cells) + "$")
    return None
