"""One trial: an objective's stream of results, followed to its end or until it lags."""

import math
import numbers
import time
import traceback
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from hptune.objectives.messages import Job, Outcome, Step, Task
from hptune.values import Params, is_number

Metrics = dict[str, Any]
Stream = Generator[tuple[Metrics, bool], None, None]  # each result, and whether it is one step of several

MAX_TEXT = 20_000  # characters of an error or a traceback
_NOT_PLAIN = object()


class TrialError(Exception):
    """The trial failed, for a reason that a traceback would not make clearer."""


class TrialInfo:
    """The objective's `trial` argument."""

    def __init__(self, number: int, seed: int, folders: str) -> None:
        self.number, self.seed, self._folders = number, seed, folders

    @property
    def dir(self) -> Path:
        folder = Path(self._folders, str(self.number))
        folder.mkdir(parents=True, exist_ok=True)
        return folder


class Objective(Protocol):
    def stream(self, params: Params, trial: TrialInfo) -> Stream: ...

    def sources(self) -> dict[str, str]:
        """The user's files that may be news to the log, and their digests."""


def run_trial(job: Job, objective: Objective, task: Task, on_step: Callable[[Step], None]) -> Outcome:
    """Whatever the objective raises fails this trial alone."""
    outcome, began = Outcome(task.number, "ok"), time.perf_counter()
    try:
        with closing(objective.stream(task.params, TrialInfo(task.number, task.seed, job.trials))) as stream:
            _follow(job, task, stream, outcome, on_step)
    except BaseException as error:
        outcome.status, outcome.metrics, outcome.other_score = "failed", {}, None
        outcome.error, outcome.traceback = describe(error)
    outcome.seconds = round(time.perf_counter() - began, 6)
    outcome.sources = objective.sources()
    return outcome


def _follow(job: Job, task: Task, stream: Stream, outcome: Outcome, on_step: Callable[[Step], None]) -> None:
    goal, name, began = job.goal, job.goal.metrics[0], time.perf_counter()
    last: Metrics = {}
    best: Metrics = {}
    losses: list[float] = []
    for last, stepwise in stream:
        if "seconds" in job.needs:
            last.setdefault("seconds", time.perf_counter() - began)
        if stepwise:
            on_step(Step(last[name] if is_number(last.get(name)) else None))
        _require(last, [name])
        if not best or goal.loss(last[name]) < goal.loss(best[name]):
            best = last
        losses.append(goal.loss((best if goal.score == "best" else last)[name]))
        if task.limits and task.limits.exceeded(losses):
            outcome.status = "stopped"
            break
    if not last:
        raise TrialError("the objective yielded nothing")
    outcome.metrics, other = (best, last) if goal.score == "best" else (last, best)
    if outcome.status == "ok":
        _require(outcome.metrics, job.needs[1:], finite=goal.metrics)
    if best is not last and not goal.tradeoff:
        outcome.other_score = other


def _require(metrics: Metrics, names: list[str], finite: tuple[str, ...] | None = None) -> None:
    for name in names:
        if name not in metrics:
            raise TrialError(f"the metric '{name}' is missing. Reported: {', '.join(metrics) or 'nothing'}")
        value = metrics[name]
        if (finite is None or name in finite) and not (is_number(value) and math.isfinite(value)):
            raise TrialError(f"the metric '{name}' is {value!r}, not a finite number")


def describe(error: BaseException) -> tuple[str, str | None]:
    """A line that names the cause, and the traceback through the user's own code."""
    if isinstance(error, TrialError):
        return _text(str(error))[:MAX_TEXT], None
    report = traceback.TracebackException.from_exception(error)
    own = str(Path(__file__).parents[1])
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith((own, "<frozen"))]
    line = f"the objective called sys.exit({error.code!r})" if isinstance(error, SystemExit) else None
    line = line or "".join(report.format_exception_only()).strip()
    return _text(line)[:MAX_TEXT], _text("".join(report.format()))[-MAX_TEXT:]


def bare_name(job: Job) -> str:
    """The metric that a bare number stands for."""
    return next((name for name in job.goal.metrics if name != "seconds"), "seconds")


def as_metrics(result: Any, job: Job) -> Metrics:
    """What an objective returned or yielded, as plain data."""
    if type(result) is float:
        return {bare_name(job): result}
    if isinstance(result, Mapping):
        metrics = {
            _text(str(name)): plain for name, value in result.items() if (plain := _plain(value)) is not _NOT_PLAIN
        }
        if str(metrics.get("status")).lower() in ("fail", "failed"):
            reason = metrics.get("error") or metrics.get("message")
            raise TrialError("the objective reported status: fail" + (f" ({reason})" if reason else ""))
        return metrics
    if is_number(number := _plain(result)):
        return {bare_name(job): number}
    if result is None and job.goal.metrics == ("seconds",):
        return {}
    raise TrialError(f"the objective gave {result!r:.80}. Return a number, or a mapping of metrics")


def _plain(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, list | tuple | dict) and depth < 10:
        items = [_plain(item, depth + 1) for item in (value.values() if isinstance(value, dict) else value)]
        if any(item is _NOT_PLAIN for item in items):
            return _NOT_PLAIN
        return dict(zip(map(_text, map(str, value)), items, strict=True)) if isinstance(value, dict) else items
    try:  # numpy and torch scalars, Decimal and the like
        scalar = value.item() if hasattr(value, "item") else value
        return scalar if isinstance(scalar, bool) else float(scalar) if hasattr(scalar, "__float__") else _NOT_PLAIN
    except Exception:
        return _NOT_PLAIN


def _text(text: str) -> str:
    """Without the lone surrogates that JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()
