"""The part of `trial` that answers an Optuna objective."""

from hptune.objectives.reporter import Reporter
from hptune.values import Params


class Suggestions:
    """A base of `TrialInfo`, which sets these. `_reporter.report(metrics)` also takes metrics that are no step."""

    params: Params  # this trial's active parameters
    _reporter: Reporter
