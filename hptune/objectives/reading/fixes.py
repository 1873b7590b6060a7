"""The YAML that picks one quantity from a command's output."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import yaml

from hptune.objectives.messages import Job
from hptune.objectives.reading.numbers import NUMBER
from hptune.objectives.reading.parsing import group_name
from hptune.objectives.reading.series import Series

CONTEXT = 200  # characters before a value

_NUMBER = r"[-+.\de]++"
_TOKEN = re.compile(r"(?<![\w@])[-+]?\d[-+.\de]*|[^\W\d][\w@]*|\S")


def metrics_key(**keys: Any) -> str:
    return f"metrics: {yaml.safe_dump(keys, default_flow_style=True, width=10**6, allow_unicode=True).strip()}"


def goal_key(job: Job, name: str, instead_of: str) -> str:
    """`minimize` or `maximize`, with another name in one metric's place."""
    sign = job.goal.signs[job.goal.metrics.index(instead_of)]
    names = [each for each, its in zip(job.goal.metrics, job.goal.signs, strict=True) if its == sign]
    names = [name if each == instead_of else each for each in names]
    key = {"minimize" if sign > 0 else "maximize": names if names[1:] else name}
    return yaml.safe_dump(key, default_flow_style=None if names[1:] else False, allow_unicode=True).strip()


def group(name: str, body: str = r"[-+.,\de]+|\w+") -> str:
    return f"(?P<{group_name(name)}>{body})"


def picks(job: Job, series: Series, rivals: list[Series]) -> list[str]:
    """Lines of YAML, of which each makes `series` the one that counts. Each is tried on the lines at hand."""
    own = [series.first, series.last]
    others = [sample for rival in rivals if rival is not series for sample in (rival.first, rival.last)]
    found = []
    before = re.search(rf"(\S*[^\W\d]) {re.escape(series.name)}\W*$", series.last.line[: series.last.start][-CONTEXT:])
    if before and series.name in job.goal.metrics:
        longer = f"{before[1].lstrip('([')} {series.name}"
        alike = (sample.line[: sample.start][-CONTEXT:] for sample in others)
        if longer in series.first.line and not any(re.search(rf"{re.escape(longer)}\W*$", text) for text in alike):
            found.append(goal_key(job, longer, series.name))
    if not job.metrics and all(name in series.last.line for name in job.needs if name != "seconds"):
        words = re.findall(r"\b[^\W\d]{2,}\b", series.last.line[:2000])
        apart = [word for word in words if word in series.first.line and not any(word in s.line for s in others)]
        found += [metrics_key(lines=word) for word in apart[:1]]
    for pattern in () if found or "pattern" in job.metrics else _patterns(series):
        starts = [(match := re.search(pattern, sample.line[:2000])) and match.start(1) for sample in (*own, *others)]
        if starts[:2] == [sample.start for sample in own] and not any(
            start == sample.start for start, sample in zip(starts[2:], others, strict=True)
        ):
            return [metrics_key(**job.metrics, pattern=pattern)]
    return found


def _patterns(series: Series) -> Iterator[str]:
    """From the name to the value, then with more and more of the line before it."""
    line, start = series.last.line, series.last.start or len(series.last.line)
    tokens = list(_TOKEN.finditer(line, max(0, start - CONTEXT), start))
    parts = [_NUMBER if re.match(r"[-+]?\d", token[0]) else re.escape(token[0]) for token in tokens]
    name_at = line.rfind(series.name, 0, start)
    for index in reversed(range(len(tokens))):
        if tokens[index].start() <= name_at and tokens[index][0][0].isalpha():
            yield r"\b" + r"\s*".join([*parts[index:], group(series.name)])
    yield (whole := "^" + r"\s*".join([*parts, group(series.name)]))
    yield f"{whole}$"


def column_key(lines: Iterable[str], name: str) -> str | None:
    """The pattern for a table that has the name in its header, as fastai and Ultralytics print."""
    for header, row in pairwise(line.split() for line in lines):
        if name in header and len(row) == len(header) and re.fullmatch(NUMBER, row[column := header.index(name)]):
            cells = [r"\S+"] * len(row)
            cells[0] = r"\d\S*" if row[0][0].isdigit() else re.escape(row[0])
            cells[column] = group(name, r"\S+")
            return metrics_key(pattern="^" + r"\s+".join(cells) + "$")
    return None
