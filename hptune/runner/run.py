"""A run from beginning to end: the lock, the earlier log, the workers, signals, and the final save."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from hptune.errors import HptuneError, InputError, RunError
from hptune.experiment.model import Experiment
from hptune.objectives.importing import refuse_run_on_import
from hptune.objectives.messages import Job
from hptune.runner.executors import make_executor
from hptune.runner.listener import Listener
from hptune.runner.runner import Loop
from hptune.runner.signals import Signals
from hptune.storage.export import write_table
from hptune.storage.files import Files
from hptune.storage.lock import Lock
from hptune.storage.log import Log
from hptune.storage.results import Results
from hptune.storage.storage import Recorder
from hptune.study.resume import Opening, Options
from hptune.study.scheduler import Plan, Schedule


@dataclass
class Ending:
    results: Results
    reason: str = ""
    problem: BaseException | None = None
    table: Path | None = None

    def raise_problem(self) -> None:
        if self.problem:
            raise self.problem


def make_job(experiment: Experiment, files: Files) -> Job:
    required = [name for rule in experiment.requirements for name in rule.names]
    return Job(
        experiment.objective,
        experiment.command,
        experiment.setup,
        experiment.args,
        list(experiment.space),
        experiment.goal,
        needs=list(dict.fromkeys([*experiment.goal.metrics, *required, *filter(None, [experiment.cost])])),
        folders=experiment.folders,
        path=[os.path.abspath(entry) for entry in sys.path],
        trials=str(files.trials),
        timeout=experiment.timeout,
        trials_per_worker=experiment.trials_per_worker,
        max_steps=experiment.early_stopping.max_steps if experiment.early_stopping else None,
        metrics=experiment.metrics.model_dump(exclude_none=True) if experiment.metrics else {},
        config=experiment.config,
        optional=experiment.optional,
    )


def plan_search(experiment: Experiment, log: Log) -> Plan:
    schedule = Schedule(experiment, log.state.since, log.state.earlier)
    schedule.replay(log.begun())
    return schedule


def run_experiment(
    experiment: Experiment,
    options: Options,
    listener: Listener | None = None,
    make_plan: Callable[[Experiment, Log], Plan] = plan_search,
) -> Ending:
    """Raises only while nothing has been written. Later problems come back in the Ending, beside the results."""
    refuse_run_on_import()
    options.check(experiment)
    # The log holds what the experiment file holds, secrets in `args` too.
    files = Files(experiment.output, experiment.file.stat().st_mode & 0o666 | 0o600 if experiment.file else 0o666)
    listener, lock = listener or Listener(), Lock(files.scratch, files.name)

    def prepare() -> Loop:
        job = make_job(experiment, files)
        captured = _capture(experiment, job, options.debug)
        if files.log.is_dir():
            raise InputError(f"{files.name} is a folder. Name a file, such as {files.name}/results.json", "output")
        with files.writing():
            files.make_scratch()
            lock.hold()
        opening = Opening(experiment, files, options, captured)
        plan = make_plan(experiment, opening.log)
        executor = make_executor(experiment, job, files, options.debug, listener.note)
        cleanup.callback(executor.close)
        loop = Loop(plan, executor, Recorder(opening.log, lock), opening.inputs, listener, signals)
        if opening.log.running or not plan.ending(opening.log.state.elapsed):
            with files.writing():
                executor.prepare()
        opening.commit(listener)
        return loop

    try:
        with Signals() as signals, ExitStack() as cleanup:
            cleanup.callback(lock.release)
            return _search(signals.interruptible(prepare))
    except InputError as error:
        raise experiment.locate(error) from None


def _capture(experiment: Experiment, job: Job, debug: bool) -> dict[str, str]:
    """Put a caller's own callables in the job, and return the fingerprints of what they bring along."""
    if not experiment.callables:
        return {}
    from hptune.objectives.callables import capture, labelled, pack

    found, prints = capture(experiment.callables)
    job.callables = b"" if debug else pack(found, prints)
    return labelled(prints)


def _search(loop: Loop) -> Ending:
    reason, log = "", loop.log
    problem: BaseException | None = None
    try:
        with log.files.writing():
            loop.recorder.save()
            reason = loop.run()
    except (HptuneError, KeyboardInterrupt) as error:
        problem = loop.experiment.locate(error) if isinstance(error, InputError) else error
    try:
        with log.files.writing():
            loop.recorder.save(last=True)
    except RunError as error:
        problem = problem or error
        loop.recorder.close()
    with suppress(OSError):
        log.files.trials.rmdir()  # if no trial has used it
    ending = Ending(Results(log), reason, problem)
    try:
        with log.files.writing():
            ending.table = write_table(ending.results)
    except RunError as error:
        ending.problem = problem or error
    if not ending.problem and (loop.gave_up or not ending.results.leaders):
        ending.reason, ending.problem = "", RunError(f"{reason} {ending.results.why_no_best()}".strip())
    return ending
