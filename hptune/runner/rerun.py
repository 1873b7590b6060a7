"""Running a logged trial again, outside its log."""

import os
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from msgspec.structs import replace

from hptune.errors import InputError
from hptune.experiment.loading import load_experiment
from hptune.experiment.model import Experiment
from hptune.inputs.modules import restored
from hptune.inputs.tracker import Inputs
from hptune.objectives.importing import import_callable
from hptune.objectives.messages import Outcome, Task
from hptune.runner.executors import make_executor
from hptune.runner.listener import Listener, Status
from hptune.runner.run import make_job
from hptune.runner.runner import LOST_RETRIES, TICK_SECONDS
from hptune.runner.signals import Signals
from hptune.storage.files import Files, steps_file
from hptune.storage.log import Log
from hptune.storage.trial import Running, Trial, trial_seed
from hptune.study.scoring import judge, trial_of

NEW_SEEDS = 250_000  # they are those of repeats from here on, which no search reaches


def stored_experiment(log: Log) -> Experiment:
    """The experiment as it ran, with its code looked up where it was then."""
    keys = {key: value for key, value in log.experiment.items() if key not in ("start", "early_stopping", "watch")}
    try:
        experiment = load_experiment(keys | {"args": log.settings.args})
        experiment._file = log.files.log.parent / restored(log.state.file) if log.state.file else None
        if not log.state.captured or _imports_as_it_was(experiment, log.state.captured):
            return experiment
    except InputError:
        if not log.state.captured:
            raise
    raise InputError(
        f"The objective of {log.files.name} was given from Python, and cannot be imported as it was then.\n"
        "  Call it yourself, with hptune.load(...).best.params"
    )


def _imports_as_it_was(experiment: Experiment, captured: dict[str, str]) -> bool:
    from hptune.objectives.callables import capture, labelled

    paths = {key: getattr(experiment, key) for key in ("objective", "setup") if key in captured}
    with redirect_stdout(sys.stderr):
        _, prints = capture({key: import_callable(path, experiment.folders, key) for key, path in paths.items()})
    return all(captured.get(name) == mark for name, mark in labelled(prints).items())


def rerun(log: Log, trial: Trial, folder: Path, seeds: int | None, listener: Listener) -> Iterator[Trial]:
    """Once with its own seed in `folder`, or with so many new seeds in a folder each. It is never stopped early."""
    experiment = stored_experiment(log)
    if changes := Inputs(log, experiment).changes():
        listener.note(f"Since the search, {', '.join(changes[:5])}. The result may differ.")
    runs = [Running(trial.number, trial.params, seed=log.seed_of(trial))]
    if seeds:
        runs = [Running(n, trial.params, repeat=NEW_SEEDS + n) for n in range(seeds)]
        runs = [replace(run, seed=trial_seed(log.state.seed or 0, run)) for run in runs]
    with Signals() as signals, ExitStack() as cleanup:
        with log.files.writing():
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=".rerun-", dir=folder.parent))
        files = Files(Path(scratch, "rerun.json"), log.files.log.stat().st_mode & 0o666 | 0o600)
        files.trials = Path(os.path.abspath(folder))
        files.make_scratch()
        job = replace(make_job(experiment, files), one_folder=not seeds)
        executor = make_executor(experiment, job, files, False, listener.note)
        cleanup.callback(executor.close)
        signals.interruptible(executor.prepare)
        files.make_folders()
        waiting, running, lost = deque(runs), dict[int, Running](), 0

        def status() -> Status:
            done = len(runs) - len(waiting) - len(running)
            return Status(experiment.goal, done, 0, [], list(running.values()), done / len(runs))

        while waiting or running:
            while waiting and len(running) < max(1, executor.slots):
                run = waiting.popleft()
                run.worker = min(set(range(len(running) + 1)) - {other.worker for other in running.values()})
                running[run.number] = run
                executor.submit(
                    Task(run.number, run.params, run.seed or 0, form=log.state.form, again=True), run.worker
                )
            executor.expect(len(waiting))
            for news in signals.interruptible(executor.wait, TICK_SECONDS):
                if not isinstance(news, Outcome):
                    running.get(news.number, Running(0, {})).advance(news)
                elif news.lost and (lost := lost + 1) <= LOST_RETRIES * len(runs):
                    waiting.append(running.pop(news.number))
                else:
                    Path(steps_file(job.folder_name(news.number))).unlink(missing_ok=True)
                    yield judge(trial_of(running.pop(news.number), news), experiment)
            listener.tick(status)
