"""Trials of a command that prints given text, run in this process: quick enough for tables of cases."""

import sys
from itertools import count

from hptune.inputs.observation import Observer
from hptune.objectives.command import Command
from hptune.objectives.evaluator import Evaluator
from hptune.objectives.messages import Job, Task
from hptune.storage.trial import Goal


class Replay:
    def __init__(self, folder):
        self.folder, self._numbers = folder, count()

    def __call__(self, stdout="", stderr="", metric="loss", score="last", needs=(), sign=1, **keys):
        """The outcome. `script` runs after the printing, `first` is an earlier outcome, and the rest is `metrics`."""
        for name, text in (("out.txt", stdout), ("err.txt", stderr)):
            (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        command = ["sh", "-c", f"cat err.txt >&2; cat out.txt; {keys.pop('script', '')}"]
        first, rule, max_steps = (keys.pop(name, None) for name in ("first", "rule", "max_steps"))
        goal, trials = Goal((metric,), (sign,), score), str(self.folder / "results.trials")
        job = Job(None, command, None, {}, [], goal, [metric, *needs], [], sys.path, trials, metrics=keys)
        job.max_steps = max_steps
        task = Task(next(self._numbers), {}, 0, rule, first and first.form)
        observer = Observer("", trials)
        outcome = Evaluator(job, Command(job, observer), observer, lambda step: None).run(task)
        assert not outcome.traceback or outcome.refusal, outcome.traceback
        return outcome
