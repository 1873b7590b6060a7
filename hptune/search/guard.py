"""Whether an earlier log's trials compare with new ones, and how they stand under a changed experiment."""

import os
from typing import Any, Literal

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.objectives.sources import digest
from hptune.results.files import Files
from hptune.results.log import Log
from hptune.results.trial import Trial
from hptune.values import identity, is_number, spell

CHOICES = """\
  --resume   keep them, and accept the change from now on
  --restart  move them to a backup and start afresh
  --output   write a separate log"""


def relative(path: str | os.PathLike[str], files: Files) -> str:
    """From the log's folder, so that a project can be moved together with its log."""
    return os.path.relpath(os.path.realpath(path), files.log.parent)


def changes(log: Log, experiment: Experiment) -> list[str]:
    """What may have made old and new values incomparable."""
    found = []
    file = relative(experiment.file, log.files) if experiment.file else None
    if file and log.state.file and file != log.state.file:
        found.append(f"the log came from another experiment file, {log.state.file}")
    for key in ("objective", "command", "setup", "args"):
        old, new = log.experiment.get(key) or None, getattr(experiment, key) or None
        if key in ("objective", "setup"):
            old, new = (path and path.replace(":", ".") for path in (old, new))
        if identity(old) != identity(new):
            found.append(f"{key} changed from {spell(old)[:200]} to {spell(new)[:200]}")
    before, after = log.settings.goal, experiment.goal
    if {*zip(before.metrics, before.signs, strict=True)} != {*zip(after.metrics, after.signs, strict=True)}:
        found.append(f"the metric changed from '{before}' to '{after}'")
    for path, recorded in log.state.sources.items():
        if (present := digest(log.files.log.parent / path)) != recorded:
            found.append(f"{path} {'is gone' if present == 'missing' else 'changed'}")
    return found


def refusal(log: Log, found: list[str]) -> InputError:
    listed = "".join(f"  - {change}\n" for change in found)
    return InputError(f"The trials in {log.files.name} may not compare with new ones:\n{listed}Choose one:\n{CHOICES}")


def new_sources(log: Log, reported: dict[str, str]) -> dict[str, str]:
    """The files that a worker has loaded and the log does not know. Raises if one was edited during the run."""
    sources = {relative(path, log.files): value for path, value in reported.items()}
    if edited := [path for path, value in sources.items() if log.state.sources.get(path, value) != value]:
        raise refusal(log, [f"{path} changed during the run" for path in edited])
    return {path: value for path, value in sources.items() if path not in log.state.sources}


def standing(trial: Trial, experiment: Experiment) -> Literal["space", "require", "metric"] | None:
    """Why a trial does not rank, other than its status."""
    if not experiment.search_space.contains(trial.params):
        return "space"
    if not trial.failed and not all(is_number(trial.metrics.get(name)) for name in experiment.goal.metrics):
        return "metric"
    if trial.status == "ok" and not all(rule.holds(trial.metrics) for rule in experiment.requirements):
        return "require"
    return None


def carry_over(log: Log, experiment: Experiment, stored: dict[str, Any]) -> None:
    """Make an earlier log the log of `experiment`, which is `stored` as plain data."""

    def changed(*keys: str) -> bool:
        return any(identity(log.experiment.get(key)) != identity(stored[key]) for key in keys)

    if changed("space", "constraints", "strategy"):
        log.state.since = max(log.trials, default=-1) + 1
    if changed("space", "constraints", "require", "minimize", "maximize", "score"):
        goal, rescored = experiment.goal, changed("score")
        needs = {*goal.metrics, *(name for rule in experiment.requirements for name in rule.names)}
        for trial in log.trials.values():
            if rescored and trial.other_score:
                trial.metrics, trial.other_score = trial.other_score, trial.metrics
            if "seconds" in needs and not trial.failed:
                trial.metrics.setdefault("seconds", trial.seconds)
            trial.unranked = standing(trial, experiment)
            value = None if goal.tradeoff else trial.metrics.get(goal.metrics[0])
            trial.value = float(value) if value is not None and is_number(value) else None
    present = {path: digest(log.files.log.parent / path) for path in log.state.sources}
    log.state.sources = {path: value for path, value in present.items() if value != "missing"}
    log.experiment = stored
