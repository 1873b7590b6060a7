"""Runs in an MLflow experiment."""

import re
import time

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from hptune.export.runs import Run
from hptune.storage.files import Files
from hptune.values import spell

ID, WHOLE = "hptune.id", "hptune.whole"  # tags; the second is set last
MAX_KEY, MAX_VALUE = 250, 6000  # characters


def _key(name: str) -> str:
    """MLflow takes few signs in a name, and reads it as a path."""
    return re.sub(r"[^\w. :/-]|^[./]|[./]$|(?<=/)[./]", "_", name[:MAX_KEY])


class Destination:
    def __init__(self, files: Files, to: str | None, name: str) -> None:
        self._client = client = MlflowClient(to)
        found = client.get_experiment_by_name(name)
        self._experiment = found.experiment_id if found else client.create_experiment(name)
        self.location = f"the MLflow experiment {name}"
        self._unfinished: dict[str, str] = {}  # MLflow's ids by ours

    def exported(self) -> set[str]:
        whole, token = set(), None
        while True:
            page = self._client.search_runs([self._experiment], page_token=token)
            for run in (each for each in page if ID in each.data.tags):
                if WHOLE in run.data.tags:
                    whole.add(run.data.tags[ID])
                else:
                    self._unfinished[run.data.tags[ID]] = run.info.run_id
            if not (token := page.token):
                return whole

    def write(self, run: Run) -> None:
        client, now = self._client, int(time.time() * 1000)
        if run.id in self._unfinished:
            client.delete_run(self._unfinished[run.id])
        tags = {ID: run.id} | {f"hptune.{key}": value for key, value in run.tags.items()}
        run_id = client.create_run(self._experiment, tags=tags, run_name=run.name).info.run_id
        metrics = [Metric(_key(run.curve_name), value, now, step) for step, value in run.curve]
        for name, value in run.metrics.items():
            metrics += [] if run.curve and name == run.curve_name else [Metric(_key(name), value, now, 0)]
        params = [Param(_key(name), spell(value)[:MAX_VALUE]) for name, value in run.params.items()]
        client.log_batch(run_id, metrics, params, synchronous=True)
        client.set_terminated(run_id, "FAILED" if run.failed else "FINISHED")
        client.set_tag(run_id, WHOLE, "true", synchronous=True)

    def close(self) -> None:
        pass
