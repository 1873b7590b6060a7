"""What each tracker holds, read with its own client."""

import json
from collections import defaultdict
from pathlib import Path


def tensorboard_scalars(folder, name):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    return [(event.step, event.value) for event in EventAccumulator(str(folder)).Reload().Scalars(name)]


def mlflow_runs():
    """By name, each run and a function that gives a metric's steps."""
    from mlflow import MlflowClient

    client = MlflowClient("sqlite:///" + str(Path("mlflow.db").absolute()))
    runs = client.search_runs([each.experiment_id for each in client.search_experiments()])
    assert len({run.info.run_name for run in runs}) == len(runs), "a run is there twice"

    def history(run):
        return lambda name: sorted((each.step, each.value) for each in client.get_metric_history(run.info.run_id, name))

    return {run.info.run_name: (run, history(run)) for run in runs}


def wandb_run(path):
    """An offline run's name, config and summary, and each metric's steps. The file is in LevelDB's log format."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, offset, pending = Path(path).read_bytes(), 7, b""
    found = {"config": {}, "summary": {}, "history": defaultdict(list)}
    while offset + 7 <= len(content):
        offset += room if (room := -offset % 32768) < 7 else 0
        length, part = int.from_bytes(content[offset + 4 : offset + 6], "little"), content[offset + 6]
        pending, offset = pending + content[offset + 7 : offset + 7 + length], offset + 7 + length
        if part in (1, 4):  # a whole record, or the last part of one
            record, pending = Record.FromString(pending), b""
            if record.HasField("run"):
                found.setdefault("name", record.run.display_name)
            found["config"] |= _values([*record.run.config.update, *record.config.update])
            found["summary"] |= _values(record.summary.update)
            for name, value in _values(record.history.item).items():
                found["history"][name].append((record.history.step.num, value))
    return found


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}
