"""The hooks, on stand-ins for the libraries. `make trainers` runs the real ones."""

import sys

import pytest

WANDB = """
    class Run:
        id = property(id)
        def log(self, data, step=None, commit=None):
            with open("sent.txt", "a") as file:
                print(sorted(data), step, file=file)
            return "its own result"
"""
SCRIPT = """
    import sys, time
    import numpy as np
    from wandb.sdk.wandb_run import Run
    x, run = float(sys.argv[1]), Run()
    for epoch in range(10):
        run.log({"train": {"loss": 9}})
        loss = np.float32(x) * 1e-6 * (1 + 1 / (epoch + 1))
        assert run.log({"val": {"loss": loss}, "image": np.ones((2, 2))}, step=epoch * 10) == "its own result"
        print(f"val.loss: {loss:.3f}")
        time.sleep(0.03 * (x > 8))
"""
KEYS = {"command": f"{sys.executable} train.py {{x}}", "minimize": "val.loss", "start": [{"x": 2}, {"x": 1}]}


@pytest.fixture
def library(anywhere):
    anywhere.write("wandb/sdk/wandb_run.py", WANDB)
    return anywhere


def test_exact_values_and_steps_come_from_the_tracker_and_stop_a_trial(library):
    trials = library.tune(SCRIPT, space={"x": [2, 1, 9]}, early_stopping={"max_steps": 10}, **KEYS)
    assert [trial["status"] for trial in trials] == ["ok", "ok", "stopped"]
    best = library.best()
    assert best["value"] == pytest.approx(1.1e-6) and best["step_numbers"] == list(range(0, 100, 10))
    assert best["metrics"]["train.loss"] == 9 and best["origin"].startswith("wandb, step 90: val.loss = 1.")
    assert library.lines("sent.txt")[:2] == ["['train'] None", "['image', 'val'] 0"]


def test_a_version_that_the_hook_does_not_fit_runs_untouched(project):
    project.write("wandb/sdk/wandb_run.py", "class Run:\n    def log(self, *, other): return other")
    project.write("mlflow/tracking/client.py", "")
    code = "import mlflow.tracking.client, wandb.sdk.wandb_run as w; print('loss:', w.Run().log(other=5))"
    assert project.tune(code, command=KEYS["command"], budget=1)[0]["value"] == 5


def test_only_the_main_process_counts(project):
    project.write("wandb/sdk/wandb_run.py", WANDB)
    project.write("t.sh", f"RANK=1 {sys.executable} train.py 7; RANK=0 {sys.executable} train.py $1")
    code = "import sys, wandb.sdk.wandb_run as w; w.Run().log({'loss': float(sys.argv[1])})"
    assert project.tune(code, command="sh t.sh {x}", space={"x": [3]})[0]["curve"] == [3]


def test_a_tracker_that_disagrees_with_the_output_is_a_rival_and_is_read_again_once_picked(project):
    project.write("wandb/sdk/wandb_run.py", WANDB)
    code = "import wandb.sdk.wandb_run as w; w.Run().log({'loss': 1, 'acc': 0.5}); print('loss=2')"
    project.tune(code, command=KEYS["command"], budget=1, status=2, minimize="accuracy")
    assert "On wandb: acc, loss" in project.last.stderr
    project.tune(command=KEYS["command"], budget=1, status=2)
    assert "metrics: {pick: {loss: wandb}}" in project.last.stderr
    assert project.tune(command=KEYS["command"], budget=1, metrics={"pick": {"loss": "wandb"}})[0]["value"] == 1
    assert len(project.lines("sent.txt")) == 1


def test_observe_false_leaves_the_printed_lines(project):
    project.write("wandb/sdk/wandb_run.py", WANDB)
    assert {t["value"] for t in project.tune(SCRIPT, space={"x": [2, 1]}, observe=False, **KEYS)} == {0}


def test_a_second_run_is_another_series(project):
    project.write("wandb/sdk/wandb_run.py", WANDB)
    code = "from wandb.sdk.wandb_run import Run\nfor run, loss in zip([Run(), Run()], [1, 2]): run.log({'loss': loss})"
    project.tune(code, command=KEYS["command"], budget=1, status=2)
    assert "{pick: {loss: 'wandb: run 2'}}" in project.last.stderr
    assert project.tune(command=KEYS["command"], budget=1, score="mean", metrics={"pick": {"loss": "wandb: *"}})
    assert project.best()["value"] == 1.5


def test_mlflows_rows_count_in_the_order_of_their_steps(project):
    project.write("mlflow/__init__.py", "")
    project.write("mlflow/tracking/client.py", "class MlflowClient:\n    log_metric = log_batch = lambda *_, **__: 0")
    code = """
        from mlflow.tracking.client import MlflowClient
        for step, loss in [(3, 1), (0, 5), (1, 1), (2, 4)]:
            MlflowClient().log_metric("run", "loss", loss, step=step)
    """
    assert project.tune(code, command=KEYS["command"], budget=1)[0]["curve"] == [5, 1, 4, 1]
