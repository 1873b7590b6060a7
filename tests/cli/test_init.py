def test_init_alone_writes_an_experiment_that_runs(project):
    project.cli("init")
    project.run()
    assert project.best()["value"] < project.trials[0]["value"]
    assert "overwrites nothing" in project.cli("init", status=2).stderr


def test_init_from_a_signature(project):
    code = """
        from typing import Literal
        def evaluate(lr=3e-4, dropout=0.0, momentum=0.9, layers=2, width=128, amp=False, C=1.0, depth=-1,
                     act: Literal["relu", "gelu"] = "relu", path="data.csv", seed=0):
            return {"train_loss": 1, "val_accuracy": lr}
    """
    project.write("train.py", code)
    assert "maximize: val_accuracy" in project.cli("init", "train.evaluate").stdout
    project.run("--budget", 3)
    start = {
        "lr": 3e-4,
        "dropout": 0.0,
        "momentum": 0.9,
        "layers": 2,
        "width": 128,
        "amp": False,
        "C": 1.0,
        "depth": -1,
    }
    assert repr(project.trials[0]["params"]) == repr(start | {"act": "relu"})
    assert project.log["experiment"]["space"]["lr"]["type"] == "loguniform"
