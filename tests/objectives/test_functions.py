import pytest

from tests.support import UNIT

CONDITIONAL = {"kind": "a", "depth": {"type": "choice", "values": [3], "when": {"kind": "a"}}}
INACTIVE = {"kind": ["a", "b"], "depth": {"type": "choice", "values": [3], "when": {"kind": "a"}}}


@pytest.mark.parametrize(
    ("code", "keys", "seen"),
    [
        ("def f(depth, kind, /): return report(depth, kind)", {}, [3, "a"]),
        ("def f(params): return report(params.copy(), params.clear())", {}, [{"kind": "a", "depth": 3}, None]),
        ("def f(cfg, n): return report(cfg, n)", {"args": {"n": [1]}}, [{"kind": "a", "depth": 3}, [1]]),
        ("def f(kind, **rest): return report(rest)", {"args": {"lambda": 1}}, [{"depth": 3, "lambda": 1}]),
        ("async def f(kind, depth): return report(kind)", {}, ["a"]),
        ("def f(params, trial): return report(trial.number, trial.dir.is_dir())", {}, [0, True]),
    ],
)
def test_arguments_are_filled_by_name(project, code, keys, seen):
    (trial,) = project.tune(f"def report(*seen): return dict(loss=0, seen=seen)\n{code}", space=CONDITIONAL, **keys)
    assert trial["metrics"]["seen"] == seen
    assert trial["params"] == {"kind": "a", "depth": 3}


@pytest.mark.parametrize(("signature", "absent"), [("kind, depth", None), ("kind, depth=7", 7)])
def test_an_inactive_parameter_takes_its_default(project, signature, absent):
    trials = project.tune(f"def f({signature}): return dict(loss=0, depth=depth)", space=INACTIVE)
    assert {t["params"]["kind"]: t["metrics"]["depth"] for t in trials} == {"a": 3, "b": absent}


@pytest.mark.parametrize(
    ("code", "keys", "said"),
    [
        ("def f(x): pass", {"space": {"x": UNIT, "y": UNIT}}, "'y' would reach no argument"),
        ("def f(params): pass", {"args": {"n": 1}}, "'n' would reach no argument"),
        ("def f(x, y): pass", {}, "nothing fills its argument 'y'"),
        ("def g(x): pass", {}, "has no 'f'"),
        ("import absent_library", {}, "No module named 'absent_library'"),
        ("def f(x): pass", {"objective": "trian.f"}, "no module 'trian'"),
    ],
)
def test_an_objective_that_cannot_run_is_bad_input(project, code, keys, said):
    project.experiment(code, **keys)
    for command in ("run", "check"):
        message = project.cli(command, "experiment.yaml", status=2).stderr
        assert said in message and message.startswith("experiment.yaml:2: objective: ")
    assert not (project / "results.json").exists()


def test_results_of_every_kind(project):
    code = """
        import numpy as np
        RESULTS = [
            float("nan"), 0.0, np.float32(0.5), np.array([2]), {"loss": 3, "model": object(), "r2": float("inf")},
            {"loss": -9, "status": "fail"}, {"accuracy": 1}, "0.1", None, float("-inf"),
        ]
        def f(x, trial): return RESULTS[trial.number]
    """
    trials = project.tune(code, budget=10)
    assert [trial["value"] for trial in trials] == [None, 0, 0.5, 2, 3, None, None, None, None, None]
    assert trials[4]["metrics"] == {"loss": 3, "r2": None}
    assert "Reported: accuracy" in trials[6]["error"]
    assert project.best()["number"] == 1


def test_seconds_is_a_metric(project):
    trials = project.tune("import time\ndef f(x): time.sleep(x)", space={"x": [0.3, 0]}, minimize="seconds")
    assert project.best()["params"] == {"x": 0} and max(trial["value"] for trial in trials) >= 0.3


def test_setup_runs_once_and_args_stay_fresh(anywhere):
    code = """
        calls = []
        def load(rows):
            calls.append(1)
            return rows
        def f(x, data, log):
            log.append(x)
            return dict(loss=data, calls=len(calls), log=len(log))
    """
    trials = anywhere.tune(code, setup="train:load", args={"rows": 5, "log": []})
    assert [trial["metrics"] for trial in trials] == [{"loss": 5, "calls": 1, "log": 1}] * 3


def test_a_failing_setup_stops_the_run(anywhere):
    anywhere.experiment("def load(): open('absent.csv')\ndef f(x): pass", setup="train.load")
    assert "absent.csv" in anywhere.run(status=1).stderr


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_generator_is_stepwise_and_score_picks_the_step(anywhere, kind):
    code = f"""
        {kind} f(x):
            for step, loss in enumerate([3, x, 2 - x]):
                yield dict(loss=loss, step=step)
    """
    trials = anywhere.tune(code, space={"x": [0.25, 0.5]}, strategy={"name": "grid", "order": "lexicographic"})
    assert [(t["steps"], t["curve"], t["value"]) for t in trials] == [
        (3, [3, 0.25, 1.75], 1.75),
        (3, [3, 0.5, 1.5], 1.5),
    ]
    assert "With score: best, trial 0 would win" in anywhere.last.stdout
    anywhere.tune(space={"x": [0.25, 0.5]}, score="best")
    assert anywhere.best()["metrics"] == {"loss": 0.25, "step": 1}


def test_code_is_found_beside_the_experiment_and_data_in_the_current_folder(anywhere):
    anywhere.write("data/train.csv", "7")
    anywhere.write(
        "sub/train.py",
        "import os\ndef f(x):\n loss = int(open('data/train.csv').read())\n os.chdir('/')\n return loss",
    )
    anywhere.experiment("def f(x): return -1")
    (anywhere / "experiment.yaml").rename(anywhere / "sub/experiment.yaml")
    anywhere.cli("run", "sub/experiment.yaml")
    assert [trial["value"] for trial in anywhere.trials] == [7, 7, 7]


def test_debug_runs_trials_under_the_debugger(project):
    project.experiment("def f(x):\n    breakpoint()\n    return x", space={"x": [41]})
    assert "42" in project.run("--debug", input="p x + 1\nc\n").stderr
    assert project.trials[0]["value"] == 41
