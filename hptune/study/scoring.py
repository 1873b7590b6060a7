"""A finished trial's facts, and the fields that follow from them. The log holds those only as output."""

from typing import Literal

from hptune.experiment.model import Experiment
from hptune.objectives.messages import Outcome
from hptune.storage.trial import Goal, Running, Trial, mean
from hptune.values import is_number


def trial_of(begun: Running, outcome: Outcome, attempts: int = 1) -> Trial:
    curve = outcome.curve or (outcome.error and begun.curve) or None
    return Trial(
        begun.number,
        outcome.status,
        begun.params,
        None,
        outcome.metrics,
        outcome.seconds,
        outcome.error,
        outcome.traceback,
        steps=len(curve) if curve else None,
        curve=curve,
        scores=outcome.scores,
        origin=outcome.origin,
        repeat=begun.repeat,
        held_out=begun.held_out,
        seed=begun.seed,
        attempts=attempts,
        worker=begun.worker,
        started=begun.started,
    )


def judge(trial: Trial, experiment: Experiment, in_space: bool = True) -> Trial:
    goal, rules = experiment.goal, experiment.requirements
    if trial.scores and not trial.failed:
        trial.metrics = trial.scores[goal.score]
        other = trial.scores["best" if goal.score == "last" else "last"]
        trial.other_score = other if other != trial.metrics and goal.score != "mean" and not goal.tradeoff else None
    if not trial.failed and ("seconds" in goal.metrics or (rules and any("seconds" in rule.names for rule in rules))):
        trial.metrics.setdefault("seconds", trial.seconds)
    value = trial.metrics.get(goal.metrics[0])
    trial.value = float(value) if value is not None and is_number(value) and not goal.tradeoff else None
    trial.unranked = _unranked(trial, experiment) if in_space else "space"
    return trial


def _unranked(trial: Trial, experiment: Experiment) -> Literal["require", "metric"] | None:
    names = experiment.goal.metrics
    if trial.value is None and not trial.failed and not all(is_number(trial.metrics.get(name)) for name in names):
        return "metric"
    if (
        experiment.require
        and trial.status == "ok"
        and not all(rule.holds(trial.metrics) for rule in experiment.requirements)
    ):
        return "require"
    return None


def judge_anew(trial: Trial, experiment: Experiment, before: Goal) -> None:
    """For a trial that ran under another space, goal or `require`."""
    goal = experiment.goal
    if trial.curve and goal.metrics[0] != before.metrics[0]:
        name = trial.curve_of or before.metrics[0]
        trial.curve_of = None if name == goal.metrics[0] else name
    if goal.score != before.score and len(trial.curve or ()) > 1 and not trial.scores and not trial.failed:
        # Release 0.1.0 kept only these.
        trial.scores = dict.fromkeys(["last", "best"], trial.other_score or trial.metrics) | {
            before.score: trial.metrics
        }
        trial.scores["mean"] = {trial.curve_of or goal.metrics[0]: mean(trial.curve or [])}
    judge(
        trial,
        experiment,
        trial.params.keys() <= experiment.space.keys() and experiment.search_space.contains(trial.params),
    )
