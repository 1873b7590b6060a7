"""`make trainers` also exports to MLflow and W&B."""

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.metadata import parse_session_start_info_plugin_data

import hptune
from hptune.errors import InputError
from hptune.export import runs, to_tensorboard

CODE = "def f(x, sizes, token): yield from (dict(loss=x / n, epoch=10 * n, size=7) for n in (1, 4, 2))"
KEYS = {"space": {"x": [1, 2, 3, 4], "sizes": [[8, 4]]}, "args": {"token": "secret"}}


def read_back(folder):
    events = EventAccumulator(str(folder)).Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    params = dict(parse_session_start_info_plugin_data(content).hparams)
    return params, {tag: [(each.step, each.value) for each in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_a_second_export_adds_only_the_new_trials(project):
    project.tune(CODE.replace("10 * n", "10 * n if n != 2 else 50"), **KEYS)
    assert "Exported 3 trials" in project.cli("export", "tensorboard").stdout
    project.run("--budget", 4)
    assert "Exported 1 trial to" in project.cli("export", "tensorboard").stdout
    for trial in project.trials:
        params, scalars = read_back(project / f"results.tensorboard/trial-{trial['number']}")
        assert (params["x"].number_value, params["sizes"].string_value) == (trial["params"]["x"], "[8, 4]")
        assert scalars["loss"] == list(zip([10, 40, 50], trial["curve"], strict=True)) and scalars["size"] == [(0, 7)]
        assert "token" not in params


def test_the_metric_shows_the_result_where_that_is_not_the_last_step(project):
    project.tune(CODE, score="best", start={"x": 4}, budget=1, **KEYS)
    project.cli("export", "tensorboard", "results.json", "--to", "board")
    scalars = read_back(project / "board/trial-0")[1]
    assert (scalars["loss"], scalars["loss_curve"]) == ([(0, 1)], [(1, 4), (2, 1), (3, 2)])


def test_another_logs_trials_do_not_replace_those_that_are_there(project):
    project.tune(CODE, **KEYS)
    project.cli("export", "tensorboard")
    project.run("--restart")
    project.cli("export", "tensorboard")
    assert len(list(project.folder.glob("results.tensorboard/*/*tfevents*"))) == 6
    assert len(list(project.folder.glob("results.tensorboard/*"))) == 6


def test_an_interrupted_export_can_be_run_again(project, monkeypatch):
    project.tune(CODE, **KEYS)
    records, write = [], to_tensorboard.RecordWriter.write

    def write_or_stop(writer, record):
        records.append(record)
        if len(records) == 12:
            raise KeyboardInterrupt
        write(writer, record)

    monkeypatch.setattr(to_tensorboard.RecordWriter, "write", write_or_stop)
    with pytest.raises(KeyboardInterrupt):
        runs.export(hptune.load(project / "results.json"), "tensorboard", None, "name", print)
    assert "Exported 2 trials" in project.cli("export", "tensorboard").stdout
    assert [len(read_back(path)[1]["loss"]) for path in project.folder.glob("results.tensorboard/*")] == [3] * 3


def test_a_refusing_store_and_a_missing_library(project, monkeypatch):
    project.tune(CODE, **KEYS)
    assert "Not a directory" in project.cli("export", "tensorboard", "--to", "train.py/board", status=1).stderr
    monkeypatch.setattr(runs, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="'mlflow' extra"):
        runs.export(hptune.load(project / "results.json"), "mlflow", None, "name", print)
