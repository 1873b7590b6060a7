"""The executor that an experiment asks for."""

from collections.abc import Callable

from hptune.errors import missing_extra
from hptune.execution.executor import Executor
from hptune.execution.local import LocalExecutor
from hptune.experiment.model import Experiment
from hptune.objectives.messages import Job
from hptune.results.files import Files


def make_executor(experiment: Experiment, job: Job, files: Files, debug: bool, note: Callable[[str], None]) -> Executor:
    if debug:
        from hptune.execution.debug import DebugExecutor

        return DebugExecutor(job, experiment.callables)
    if not experiment.cluster:
        return LocalExecutor(job, files, experiment.workers or 1, experiment.gpus)
    try:
        from hptune.execution.cluster import ClusterExecutor
    except ModuleNotFoundError:
        raise missing_extra("dask") from None
    return ClusterExecutor(job, files, experiment.cluster, experiment.workers, note)
