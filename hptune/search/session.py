"""A run from beginning to end: the lock, the earlier log, the workers, signals, and the final save."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hptune.errors import HptuneError, InputError, RunError, missing_extra
from hptune.execution.local import DebugExecutor, LocalExecutor
from hptune.experiment.model import Experiment
from hptune.objectives.messages import Executor, Job
from hptune.results.export import table_path, write_table
from hptune.results.files import Files, starts_with
from hptune.results.log import MARK, Log, Recorder, State, read_log
from hptune.results.results import Results
from hptune.results.trial import Running
from hptune.search import guard
from hptune.search.loop import Loop, Plan, Watcher
from hptune.search.planner import Planner
from hptune.values import count


@dataclass(frozen=True)
class Options:
    restart: bool = False
    resume: bool = False
    retry_failed: bool = False
    debug: bool = False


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
        needs=list(dict.fromkeys([*experiment.goal.metrics, *required])),
        folders=experiment.folders,
        path=[os.path.abspath(entry) for entry in sys.path],
        trials=str(files.trials),
        timeout=experiment.timeout,
        trials_per_worker=experiment.trials_per_worker,
        config=experiment.config,
        optional=experiment.optional,
    )


def make_executor(experiment: Experiment, files: Files, debug: bool, watcher: Watcher) -> Executor:
    job = make_job(experiment, files)
    if debug:
        return DebugExecutor(job)
    if not experiment.cluster:
        return LocalExecutor(job, files, experiment.workers or 1, experiment.gpus)
    try:
        from hptune.execution.cluster import ClusterExecutor
    except ModuleNotFoundError:
        raise missing_extra("dask") from None
    return ClusterExecutor(job, files, experiment.cluster, experiment.workers, watcher.note)


def plan_search(experiment: Experiment, log: Log) -> Plan:
    planner = Planner(experiment, log.state.since)
    planner.replay(sorted([*log.finished(), *log.unfinished()], key=lambda trial: trial.number))
    return planner


def run_experiment(
    experiment: Experiment,
    options: Options,
    watcher: Watcher | None = None,
    make_plan: Callable[[Experiment, Log], Plan] = plan_search,
) -> Ending:
    """Raises only while nothing has been written. Later problems come back in the Ending, beside the results."""
    if options.restart and (options.resume or options.retry_failed):
        raise InputError("--restart starts afresh, so it cannot go with --resume or --retry-failed. Choose one")
    files, watcher = Files(experiment.output), watcher or Watcher()
    try:
        with files.lock(), _signals_interrupt() as stop_interrupting, ExitStack() as workers:
            log, is_new = _open_log(experiment, files, options, watcher)
            stale = _choose_reruns(log, experiment, options)
            plan = make_plan(experiment, log)
            executor = make_executor(experiment, files, options.debug, watcher)
            workers.callback(executor.close)
            loop = Loop(experiment, plan, executor, Recorder(log), watcher)
            if log.running or not plan.ending(log.state.elapsed):
                with files.writing():
                    executor.prepare()
            if is_new:
                _set_aside_run(files, watcher)
            if backup := files.back_up(stale):
                watcher.note(f"Interrupted trials outside the space were dropped. Their folders are in {backup}")
            return _search(loop, stop_interrupting)
    except InputError as error:
        raise experiment.locate(error) from None


def _search(loop: Loop, stop_interrupting: Callable[[], None]) -> Ending:
    reason, files = "", loop.log.files
    problem: BaseException | None = None
    try:
        try:
            with files.writing():
                loop.recorder.save()
                reason = loop.run()
        finally:
            stop_interrupting()
    except (HptuneError, KeyboardInterrupt) as error:
        problem = loop.experiment.locate(error) if isinstance(error, InputError) else error
    try:
        with files.writing():
            loop.recorder.save(last=True)
    except RunError as error:
        problem = problem or error
        loop.recorder.close()
    ending = Ending(Results(loop.log), reason, problem)
    try:
        with files.writing():
            ending.table = write_table(ending.results)
    except RunError as error:
        ending.problem = problem or error
    if not ending.problem and (loop.gave_up or not ending.results.ranked):
        ending.reason, ending.problem = "", RunError(f"{reason} {ending.results.why_no_best()}".strip())
    return ending


def _open_log(experiment: Experiment, files: Files, options: Options, watcher: Watcher) -> tuple[Log, bool]:
    """The log to go on with, and whether it is a new one. Writes nothing."""
    stored = experiment.model_dump(mode="json")
    file = guard.relative(experiment.file, files) if experiment.file else None
    if files.log.exists() and not (options.restart and starts_with(files.log, MARK)):
        log = read_log(files)
        changes = guard.changes(log, experiment)
        succeeded = any(not trial.failed for trial in log.trials.values())
        continued = options.resume or options.retry_failed or (not changes and (log.running or log.state.journal))
        if not options.restart and (succeeded or continued):
            if changes and not options.resume and succeeded:
                raise guard.refusal(log, changes)
            guard.carry_over(log, experiment, stored)
            log.state.file = file or log.state.file
            watcher.note(f"Resuming {files.name}, which holds {count(len(log.trials), 'trial')}.")
            return log, False
    return Log(files, stored, State(file)), True


def _set_aside_run(files: Files, watcher: Watcher) -> None:
    # The log goes first: after a kill in between, the next run finds none and moves the rest.
    if backup := files.back_up([files.log, files.journal, files.trials, table_path(files)]):
        watcher.note(f"Starting afresh. The earlier results are in {os.path.relpath(backup)}")


def _choose_reruns(log: Log, experiment: Experiment, options: Options) -> list[Path]:
    """Leave in `log.running` what should run again. Returns the folders of those that cannot."""
    space = experiment.search_space

    def fits(params: dict[str, Any]) -> bool:
        return space.is_whole(params) and space.contains(params)

    stale = [trial.number for trial in log.unfinished() if not fits(trial.params)]
    for number in stale:
        del log.running[number]
    for trial in log.finished() if options.retry_failed else ():
        if trial.failed and fits(trial.params):
            log.running[trial.number] = Running(trial.number, trial.params, trial.repeat, trial.held_out)
            del log.trials[trial.number]
    return [log.files.trials / str(number) for number in stale]


@contextmanager
def _signals_interrupt() -> Iterator[Callable[[], None]]:
    """The first Ctrl-C, SIGTERM or SIGHUP raises KeyboardInterrupt. None does after the function given is called."""
    armed = True

    def disarm() -> None:
        nonlocal armed
        armed = False

    def interrupt(number: int, frame: object) -> None:
        if armed:
            disarm()
            raise KeyboardInterrupt

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if threading.current_thread() is threading.main_thread() and not under_nohup:
                stack.callback(signal.signal, number, signal.signal(number, interrupt) or signal.SIG_DFL)
        yield disarm
