"""The part of `trial` that answers an Optuna objective."""

import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from hptune.errors import InputError, suggest
from hptune.objectives.reporter import Reporter, TrialError
from hptune.storage.trial import Goal
from hptune.values import Params, is_number, spell


class MismatchError(InputError, TrialError):
    """The objective and the experiment disagree, which no further trial would fix."""


def value_names(count: int) -> list[str]:
    """For the numbers that an objective returns as a tuple, as Optuna's tables name them."""
    return [f"values_{place}" for place in range(count)]


def by_name(values: Sequence[Any], goal: Goal) -> dict[str, Any]:
    """A tuple of results as metrics. With one direction, they are in the order in which the experiment lists them."""
    names = value_names(len(values))
    if len(values) == len(goal.metrics) and len(set(goal.signs)) == 1 and not set(names) & set(goal.metrics):
        names = list(goal.metrics)
    return dict(zip(names, values, strict=True))


def is_pruning(error: Exception) -> bool:
    """Known by name, since a worker need not have Optuna."""
    return any(kind.__name__ == "TrialPruned" for kind in type(error).__mro__)


class Suggestions:
    """A base of `TrialInfo`. The values are drawn before the trial starts, so a suggestion looks one up."""

    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._job, self._params = reporter, reporter.job, reporter.task.params
        self.user_attrs: dict[str, Any] = {}  # they join the metrics of the result
        self.unread = set(self._params)

    @property
    def params(self) -> Params:
        self.unread.clear()
        return self._params

    def _fail(self, error: TrialError) -> NoReturn:
        if self._reporter is None:  # in another process
            raise error
        self._reporter.fail(error)

    def _look_up(self, name: str, spec: str) -> Any:
        if name not in self._params:
            if name in self._job.names:
                problem = f"which is inactive for {spell(self._params)}. Widen or remove its when"
            else:
                close = suggest(name, self._job.names)
                problem = f"which the space lacks. Add {name}: {spec}"
                problem += f". {close}" if close.startswith("Did") else ""
            self._fail(MismatchError(f"the objective asks for '{name}', {problem}", "space"))
        self.unread.discard(name)
        return self._params[name]

    def _number(self, name: str, kind: str, low: float, high: float) -> Any:
        value = self._look_up(name, f"{{type: {kind}, low: {low}, high: {high}}}")
        if is_number(value) and kind == "int" and value % 1:
            self._fail(MismatchError(f"the objective asks for a whole '{name}', not {value}. Write type: int", "space"))
        inside = is_number(value) and (low <= value <= high or math.isclose(value, low) or math.isclose(value, high))
        if not inside:
            fix = "Widen that range too; or where it depends on another parameter, add a constraint"
            self._fail(TrialError(f"{name} is {spell(value)}, and the objective asks for {low} to {high}. {fix}"))
        return value

    def suggest_float(self, name: str, low: float, high: float, *, step: Any = None, log: bool = False) -> float:
        return float(self._number(name, "loguniform" if log else "uniform", low, high))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        return int(self._number(name, "int", low, high))

    def suggest_uniform(self, name: str, low: float, high: float, q: float | None = None) -> float:
        return self.suggest_float(name, low, high)

    suggest_discrete_uniform = suggest_uniform

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        return self.suggest_float(name, low, high, log=True)

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        """The objective's own choice, which may be a tuple where the space has a list."""
        value = self._look_up(name, f"[{', '.join(map(str, choices))}]")
        equal = [choice for choice in choices if (list(choice) if isinstance(choice, tuple) else choice) == value]
        if not equal:
            self._fail(
                TrialError(f"{name} is {spell(value)}, and the objective asks for one of {choices}. Add it there")
            )
        return next((choice for choice in equal if type(choice) is type(value)), equal[0])

    def should_prune(self) -> bool:
        """Never: where the trial is to stop, `report` has already ended it."""
        return False

    def set_user_attr(self, key: str, value: Any) -> None:
        self.user_attrs[key] = value

    def set_constraint(self, key: str, value: float) -> None:
        if key not in self._job.needs:
            fix = f'Add require: "`{key}` <= 0"'
            self._fail(
                MismatchError(f"the objective sets the constraint '{key}', which nothing reads. {fix}", "objective")
            )
        self.user_attrs[key] = value

    @property
    def study(self) -> Any:
        """What Optuna's pruning callbacks ask of it."""
        from optuna.study import StudyDirection

        directions = [StudyDirection.MINIMIZE if sign > 0 else StudyDirection.MAXIMIZE for sign in self._job.goal.signs]
        return SimpleNamespace(direction=directions[0], directions=directions, study_name="hptune", user_attrs={})
