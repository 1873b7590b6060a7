"""Which log a run goes on with, and which of its trials run again."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.model import Experiment
from hptune.inputs.tracker import Inputs
from hptune.runner.listener import Listener
from hptune.storage.export import table_path
from hptune.storage.files import Files, starts_with
from hptune.storage.log import SIGNATURE, Log, State, read_log
from hptune.storage.trial import Running, Trial
from hptune.study import changes as guard
from hptune.study.warm_start import RETUNED, learn
from hptune.values import count


@dataclass(frozen=True)
class Options:
    restart: bool = False
    resume: bool = False
    retry_failed: bool = False
    debug: bool = False
    retune: bool = False

    def check(self, experiment: Experiment) -> None:
        afresh = "--retune" if self.retune else "--restart" * self.restart
        if afresh and (self.resume or self.retry_failed or (self.retune and self.restart)):
            other = "--resume" if self.resume else "--retry-failed" if self.retry_failed else "--restart"
            raise InputError(f"{afresh} starts a new log, so it cannot go with {other}. Choose one")
        if self.retune and experiment.strategy.name != "bayes":
            raise InputError(
                "--retune needs bayes, the one strategy that learns from earlier runs. Add --strategy bayes"
            )


class Opening:
    """Nothing is written until `commit`, so a run that cannot start leaves the earlier one as it was."""

    def __init__(self, experiment: Experiment, files: Files, options: Options, captured: dict[str, str]) -> None:
        self.experiment, self.files, self.options = experiment, files, options
        stored = experiment.model_dump(mode="json")
        earlier = None if options.retune else self._earlier_log(stored, captured)
        self.resumed = earlier is not None
        self.log = log = earlier or Log(files, stored, State())
        guard.carry_over(log, experiment, stored)
        log.state.file = guard.experiment_file(experiment, files) or log.state.file
        log.state.captured |= captured
        if options.resume:  # the command may now print in another way
            log.state.form = None
        log.state.literals |= _literals(experiment, log.state.literals)
        learn(log, experiment, self._replaced())
        self.inputs = Inputs(log, experiment)
        self.inputs.begin(accept=options.resume or all(trial.failed for trial in log.trials.values()))
        self._dropped = self._choose_reruns()

    def _replaced(self) -> Log | None:
        """The log that a new one learns from: under --retune, or one that had been retuned and had no success."""
        if self.resumed or self.options.restart:
            return None
        return read_log(self.files) if self.options.retune or self.files.log.exists() else None

    def _earlier_log(self, stored: dict[str, Any], captured: dict[str, str]) -> Log | None:
        experiment, options = self.experiment, self.options
        if not self.files.log.exists() or (options.restart and starts_with(self.files.log, SIGNATURE)):
            return None
        log = read_log(self.files)  # which refuses a file that is not a log, under --restart too
        if options.restart or options.resume:
            return None if options.restart else log
        changes = guard.training_changes(log, experiment, stored, captured)
        inputs = Inputs(log, experiment)
        if all(trial.failed for trial in log.trials.values()):
            unfinished = (log.running or log.state.journal) and not changes and not inputs.changes()
            return log if options.retry_failed or unfinished else None
        if changes := [*changes, *guard.reading_changes(log, experiment, stored), *inputs.changes()]:
            raise guard.refusal(log, changes)
        return log

    def _choose_reruns(self) -> list[Path]:
        """Leave in `log.running` what should run again. Returns the folders of those that cannot."""
        log, space = self.log, self.experiment.search_space

        def fits(trial: Running | Trial) -> bool:
            return space.is_whole(trial.params) and space.contains(trial.params)

        dropped = [trial.number for trial in log.unfinished() if not fits(trial)]
        for number in dropped:
            del log.running[number]
        for trial in log.finished() if self.options.retry_failed else ():
            if trial.failed and fits(trial):
                log.running[trial.number] = Running(trial.number, trial.params, trial.repeat, trial.held_out)
                del log.trials[trial.number]
        return [self.files.trials / str(number) for number in dropped]

    def commit(self, listener: Listener) -> None:
        files = self.files
        if self.resumed:
            listener.note(f"Resuming {files.name}, which holds {count(len(self.log.trials), 'trial')}.")
        # The log goes first: after a kill in between, the next run finds none and moves the rest.
        elif backup := files.back_up([files.log, files.journal, files.trials, table_path(files)]):
            listener.note(f"Starting afresh. The earlier results are in {os.path.relpath(backup)}")
        if searches := self.log.state.earlier:
            sources = ["the run before" if search.source == RETUNED else search.source for search in searches]
            listener.note(f"Learning from {', '.join(dict.fromkeys(sources))}.")
        if backup := files.back_up(self._dropped):
            listener.note(f"Interrupted trials outside the space were dropped. Their folders are in {backup}")


def _literals(experiment: Experiment, known: dict[str, list[str]]) -> dict[str, list[str]]:
    """The values with keys that are not text, which JSON cannot hold."""

    def has_other_keys(value: Any) -> bool:
        if isinstance(value, dict):
            return not all(isinstance(key, str) for key in value) or has_other_keys(list(value.values()))
        return isinstance(value, list) and any(map(has_other_keys, value))

    values = {name: [value] for name, value in experiment.args.items()}
    values |= {name: getattr(parameter, "values", []) for name, parameter in experiment.space.items()}
    return {
        name: list(dict.fromkeys([*known.get(name, []), *map(repr, filter(has_other_keys, each))]))
        for name, each in values.items()
        if has_other_keys(each)
    }
