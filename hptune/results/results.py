"""A trial log as Python callers and the views see it."""

import os
import re
from collections import Counter
from functools import cached_property
from typing import Any, Self

import msgspec

from hptune.results.files import Files
from hptune.results.log import Log, read_log
from hptune.results.ranking import rank
from hptune.results.trial import Trial


class Results:
    """`trials` are in order of number, `ranked` is best first, and `leaders` is the best or the Pareto front."""

    def __init__(self, log: Log) -> None:
        self.files, self.experiment, self.settings = log.files, log.experiment, log.settings
        self.goal, self.elapsed = self.settings.goal, log.state.elapsed
        self.trials, self.running = log.finished(), log.unfinished()
        folders = str(log.files.trials)
        for trial in self.trials:
            trial.folders = folders
        self.ranked, self.leaders = rank(self.trials, self.goal, self.settings.repeats)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        return cls(read_log(Files(path)))

    @property
    def best(self) -> Any:
        """The best Trial, or None while no trial ranks. For a trade-off, the Pareto front as a list."""
        return self.leaders if self.goal.tradeoff else next(iter(self.leaders), None)

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(trial.status for trial in self.trials)

    @property
    def repeated(self) -> bool:
        return bool(self.ranked and self.ranked[0].count)

    def parameter_names(self, trials: list[Trial]) -> list[str]:
        """The names that `trials` use, in the experiment's order."""
        used = {name: None for trial in trials for name in trial.params}
        return [name for name in self.settings.space | used if name in used]

    def failures(self) -> dict[str, list[int]]:
        """The failed trials' numbers by cause, the commonest first. Causes that differ only in numbers are one."""
        causes: dict[str, tuple[str, list[int]]] = {}
        for trial in self.trials:
            if trial.failed:
                first, *rest = (trial.error or trial.status).splitlines()
                cause = f"{first}: {rest[-1]}" if rest and self.settings.command else first
                kind = re.sub(r"-?\d[\w.+-]*", "", cause[:300])
                causes.setdefault(kind, (cause[:300], []))[1].append(trial.number)
        return dict(sorted(causes.values(), key=lambda group: -len(group[1])))

    def other_winner(self) -> tuple[int, float] | None:
        """The number and value of the trial that would win under the other `score`, if it is another."""
        if self.repeated or not any(trial.other_score for trial in self.ranked):
            return None
        name = self.goal.metrics[0]
        loss, number = min((self.goal.loss((t.other_score or t.metrics)[name]), t.number) for t in self.ranked)
        return (number, self.goal.loss(loss)) if number != self.ranked[0].number else None

    def why_no_best(self) -> str:
        """What kept the trials from ranking, and where to look."""
        failures = [trial for trial in self.trials if trial.failed]
        if not self.trials:
            return "No trial has finished yet."
        if failures and (self.ranked or len(failures) == len(self.trials) or self.settings.repeats != 1):
            cause = (failures[-1].error or "").partition("\n")[0]
            lead = "No trial succeeded. " * (len(failures) == len(self.trials))
            command = f"hptune show {self.files.name} {failures[-1].number}"
            return f"{lead}The last failure: {cause}\n  See it with: {command}"
        if any(trial.unranked == "require" for trial in self.trials):
            return "No trial meets require. Loosen it, or raise the budget."
        return "No trial ranks under the present space and metric. Raise the budget to run new ones."

    def __repr__(self) -> str:
        return f"<Results of {len(self.trials)} trials in {self.files.name}>"


def record(trial: Trial) -> dict[str, Any]:
    """A trial as `best --json` prints it."""
    fields: dict[str, Any] = msgspec.to_builtins(trial)
    del fields["folders"]
    return fields | ({"stderr": trial.stderr} if trial.count else {}) | {"dir": str(trial.dir)}
