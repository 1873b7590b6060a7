import json

import pytest
import yaml

from hptune.scaffolding.ranges import Setting, guess


def written(project):
    return yaml.safe_load((project / "experiment.yaml").read_text())


def fill(project, old, new):
    text = (project / "experiment.yaml").read_text()
    assert old in text
    project.write("experiment.yaml", text.replace(old, new))


def test_init_alone_writes_an_experiment_that_runs(project):
    project.cli("init")
    project.run()
    assert project.best()["value"] < project.trials[0]["value"]
    assert "overwrites nothing" in project.cli("init", status=2).stderr


def test_init_from_a_signature(project):
    code = """
        from typing import Literal
        def evaluate(lr=3e-4, dropout=0.0, momentum=0.9, layers=2, width=128, amp=False, C=1.0, max_depth=-1,
                     act: Literal["relu", "gelu"] = "relu", path="data.csv", seed=0):
            return {"train_loss": 1, "roc_auc": lr}
    """
    project.write("train.py", code)
    assert "maximize: roc_auc" in project.cli("init", "train.evaluate").stdout
    assert "say what is better" in project.run(status=2).stderr
    fill(project, "# maximize:", "maximize:")
    project.run("--budget", 3)
    start = {"lr": 3e-4, "dropout": 0.0, "momentum": 0.9, "layers": 2, "width": 128, "amp": False, "C": 1.0}
    assert repr(project.trials[0]["params"]) == repr(start | {"max_depth": -1, "act": "relu"})
    assert written(project)["space"]["lr"]["type"] == "loguniform" and written(project)["budget"]["time"] == "2h"
    assert written(project)["space"]["max_depth"] == {"type": "int", "low": 2, "high": 16, "also": [-1]}


@pytest.mark.parametrize("name", ["lr", "dropout", "weight_decay", "gamma", "layers", "max_depth", "subsample", "x"])
def test_a_range_holds_its_default(name):
    for default in (-3, -0.5, -1, 0, 0.0, 1e-12, 1e-3, 0.01, 0.3, 0.5, 0.999, 1, 1.0, 2, 7.5, 8, 1000, None):
        if spec := guess(Setting(name, default)):
            assert default in spec.get("also", []) or spec["low"] <= default <= spec["high"]
            assert default != -1 or spec["also"] == [-1]


def test_paths_seeds_and_devices_are_not_searched():
    names = ["data.seed", "numWorkers", "local_rank", "trainer.devices", "per_device_train_batch_size", "lora_rank"]
    assert [name for name in names if guess(Setting(name, 4))] == names[-2:]


OPTIONS = """
    import argparse
    def parse():
        first = argparse.ArgumentParser(add_help=False)
        first.add_argument("--config")
        rest = first.parse_known_args()[1]
        parser = argparse.ArgumentParser()
        parser.add_argument("data")
        parser.add_argument("--lr", "--learning-rate", type=float, default="1e-3")
        for name in ("batch-size", "seed", "num-workers", "log-interval", "num_classes", "epochs"):
            parser.add_argument(f"--{name}", type=int, default=32)
        parser.add_argument("-wd", type=float, default=0)
        parser.add_argument("--optimizer", choices=["adam", "sgd"], default="sgd")
        parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
        parser.add_argument("--max-depth", type=int)
        parser.add_argument("--untyped", default=3)
        parser.add_argument("--bias", type=bool, default=True)
        parser.add_argument("--tied", type=lambda text: text == "true", default=True)
        parser.add_argument("--nesterov", action=argparse.BooleanOptionalAction, default=True)
        parser.add_argument("--no-augment", dest="augment", action="store_false")
        parser.add_argument("--overwrite", action="store_true")
        return parser.parse_args(rest)
"""
SCRIPT = """
    import json, options
    try:
        args = options.parse()
    finally:
        open("trained", "a")
    print(json.dumps(vars(args)), file=open("got", "a"))
    print(f"Val loss: {args.lr}")
"""


def test_init_from_an_argparse_script(project):
    project.write("options.py", OPTIONS)
    project.write("train.py", SCRIPT)
    assert "minimize: Val loss" in project.cli("init", "train.py").stdout and not (project / "trained").exists()
    names = ["lr", "batch-size", "wd", "optimizer", "max-depth", "tied", "no-nesterov", "no-augment"]
    assert list(written(project)["space"]) == names
    fill(project, "# minimize:", "minimize:")
    assert "args.data: the value is missing" in project.run(status=2).stderr
    fill(project, "  data:", "  data: my data")
    project.run("--budget", 8, "--strategy", "random")
    defaults = {"lr": 1e-3, "batch-size": 32, "wd": 0, "optimizer": "sgd", "max-depth": None, "tied": True}
    assert project.trials[0]["params"] == defaults | {"no-nesterov": False, "no-augment": False}
    for trial, got in zip(project.trials, map(json.loads, project.lines("got")), strict=True):
        values = [not got[name[3:]] if name[:3] == "no-" else got[name.replace("-", "_")] for name in names]
        assert values == list(trial["params"].values()) and got["data"] == "my data"


def test_init_picks_the_command_that_trains(project):
    code = """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--width", type=int, default=16)
        commands = parser.add_subparsers(required=True)
        commands.add_parser("export")
        commands.add_parser("train").add_argument("--lr", type=float, required=True)
        print(parser.parse_args().lr)
    """
    project.write("train.py", code)
    project.cli("init", "train.py", "--minimize", "loss")
    project.run("--budget", 1)
    assert (
        project.trials[0]["value"] == project.trials[0]["params"]["lr"] and project.trials[0]["params"]["width"] == 16
    )


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import helper\nopen('trained', 'w')", "neither argparse nor Hydra"),
        ("import argparse, no_such_library\nargparse.ArgumentParser().parse_args()", "No module named 'no_such"),
        (
            "import argparse\nargparse.ArgumentParser(add_help=False).parse_known_args()\nopen('trained', 'w')",
            "no setting",
        ),
    ],
)
def test_init_never_trains(project, code, said):
    project.write("helper.py", "import argparse\nif __name__ == '__main__': argparse.ArgumentParser().parse_args()")
    project.write("train.py", code)
    assert said in project.cli("init", "train.py", status=2).stderr
    assert sorted(path.name for path in project.folder.iterdir()) == ["helper.py", "train.py"]


def test_init_from_a_hydra_app_whose_values_all_arrive(project):
    project.write("conf/config.yaml", "defaults: [model: mlp, _self_]\nlr: 1e-3\nseed: 1\nrate: ${lr}\nvalue: 0")
    project.write("conf/model/mlp.yaml", "_target_: models.Mlp\ndropout: 0.1\nnote: ???")
    code = """
        import hydra, omegaconf
        @hydra.main(version_base=None, config_path="conf", config_name="config")
        def main(config):
            print(repr(omegaconf.OmegaConf.to_object(config)["model"]["note"]), file=open("got", "a"))
            print("loss:", config.rate)
        main()
        open("trained", "w")
    """
    project.write("train.py", code)
    project.cli("init", "train.py", "--minimize", "loss")
    assert sorted(path.name for path in project.folder.iterdir()) == ["conf", "experiment.yaml", "train.py"]
    assert written(project)["start"] == {"model.dropout": 0.1, "lr": 1e-3, "value": 0}
    note = [1e-5, None, False, "010", "null", "a,b=c", "it's \\", "range(1,5)", "", "é", {0: 1, "a b": [2]}]
    fill(project, "  model.note:", f"  model.note: {yaml.dump(note, default_flow_style=True, width=999)}")
    project.run("--budget", 1)
    assert project.lines("got") == [repr(note)] and project.trials[0]["value"] == 1e-3


def test_a_scripts_seed_and_output_become_each_trials_own(project):
    options = (
        "'--lr', type=float, default=0.1",
        "'--seed', type=int",
        "'--save-path', default='out/m.pt'",
        "'--out-dir'",
    )
    lines = [f"parser.add_argument({option})" for option in options]
    project.write(
        "t.py", "\n".join(["import argparse", "parser = argparse.ArgumentParser()", *lines, "parser.parse_args()"])
    )
    project.cli("init", "t.py", "--minimize", "loss")
    expected = "t.py --seed={trial.seed} --save-path={trial.dir}/m.pt --out-dir={trial.dir} {switches}"
    assert expected in project.lines("experiment.yaml")[0]
