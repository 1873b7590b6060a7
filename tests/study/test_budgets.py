import json

import pytest

from tests.support import UNIT

FALLS = "def f(x, trial): return max(10 - trial.number, 7)"


def test_a_finite_space_ends_the_run_early(project):
    trials = project.tune("def f(a, b): return a", space={"a": [1, 2, 3], "b": list("wxyz")}, strategy=None, budget=50)
    assert len({str(trial["params"]) for trial in trials}) == len(trials) == 12
    assert "exhausted" in project.last.stderr


def test_target(project):
    assert len(project.tune(FALLS, budget={"target": 8, "trials": 50})) == 3
    assert len(project.tune(budget={"target": 8})) == 3


def test_target_when_maximizing(project):
    assert len(project.tune("def f(x, trial): return trial.number", maximize="score", budget={"target": 4})) == 5


def test_patience_is_reset_by_a_changed_space(project):
    assert len(project.tune(FALLS, budget={"patience": 5})) == 9
    assert len(project.tune(budget={"patience": 5})) == 9
    assert len(project.tune(budget={"patience": 5}, space={"x": UNIT | {"high": 2}})) == 14


def test_steps(project):
    assert len(project.tune("def f(x): yield from range(10)", budget={"steps": 35})) == 4


def test_time_counts_over_resumes_and_lets_trials_finish(project):
    trials = project.tune("import time\ndef f(x):\n    time.sleep(3)\n    return x", budget={"time": "2s"})
    assert [trial["status"] for trial in trials] == ["ok"]
    assert project.tune(budget={"time": 3}) == trials and "raise the budget's time" in project.last.stderr


PRICED = "def f(n, x): return dict(loss=(x - 0.3) ** 2 + 1 / n, dollars=n / 100)"
SIZES = {"n": {"type": "int", "low": 1, "high": 1000, "log": True}, "x": UNIT}


def test_a_budget_of_cost_repeats_exactly_and_counts_over_resumes(project):
    keys = {"space": SIZES, "strategy": "bayes", "cost": "dollars"}
    first = project.tune(PRICED, budget={"cost": 30}, **keys)
    assert 25 < sum(trial["metrics"]["dollars"] for trial in first) < 33 and "budget's cost" in project.last.stderr
    assert project.tune(budget={"cost": 30}, **keys) == first
    project.run("--restart")
    assert [trial["params"] for trial in project.trials] == [trial["params"] for trial in first]


def test_a_trial_must_report_its_cost(project):
    project.tune(PRICED, space=SIZES, cost="euros", budget={"cost": 30, "trials": 1}, status=1)
    assert "'euros' is missing" in project.last.stderr


def test_grid_size_learns_what_drives_the_time(project):
    project.tune("def f(n): return n", space={"n": [1, 2, 4]})
    log = project.log
    for trial in log["trials"]:
        trial["seconds"] = 10.0 * trial["params"]["n"]
    project.write("results.json", json.dumps(log))
    project.experiment(space={"n": [1, 2, 4, 8, 16]})
    assert 250 < json.loads(project.cli("grid-size", "--json").stdout)["seconds"] < 500  # 310, and 117 by the mean


@pytest.mark.parametrize(("written", "option"), [("2h", 2), (2, "2h"), ({"time": "2h", "trials": 9}, 2)])
def test_the_budget_option_keeps_the_other_limits(project, written, option):
    project.experiment("def f(x): return x", budget=written)
    project.run("--budget", option)
    assert project.log["experiment"]["budget"].items() >= {"time": 7200, "trials": 2}.items()
