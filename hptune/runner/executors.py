"""The executor that an experiment asks for."""

from collections.abc import Callable
from importlib.util import find_spec

from hptune.errors import missing_extra
from hptune.execution.executor import Executor
from hptune.execution.local import LocalExecutor
from hptune.experiment.model import Experiment
from hptune.objectives.importing import import_callable, is_address
from hptune.objectives.messages import Job
from hptune.storage.files import Files


def make_executor(experiment: Experiment, job: Job, files: Files, debug: bool, note: Callable[[str], None]) -> Executor:
    if debug:
        from hptune.execution.debug import DebugExecutor

        # On a queue, the ids are those of a job's devices.
        return DebugExecutor(job, files, experiment.callables, () if experiment.cluster else experiment.gpus)
    if not experiment.cluster:
        return LocalExecutor(job, files, experiment.workers or 1, experiment.gpus, note)
    _need_dask(experiment)
    from hptune.execution.cluster import ClusterExecutor

    return ClusterExecutor(job, files, experiment.cluster, experiment.workers, experiment.gpus, note)


def check_cluster(experiment: Experiment) -> str | None:
    """Raise if `cluster` cannot work, without starting it. For a queue, returns the script of a job."""
    if isinstance(cluster := experiment.cluster, dict):
        _need_dask(experiment)
        from hptune.execution.queues import Queue

        return Queue(cluster, experiment.workers, experiment.gpus).script()
    if cluster and not is_address(cluster):
        import_callable(cluster, experiment.folders, "cluster")
    return None


def _need_dask(experiment: Experiment) -> None:
    needed = ["distributed", *(["dask_jobqueue", "cryptography"] if isinstance(experiment.cluster, dict) else [])]
    if not all(map(find_spec, needed)):
        raise missing_extra("dask")
