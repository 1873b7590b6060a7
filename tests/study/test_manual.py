"""Ask and tell."""

import json
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hptune
from hptune.study import manual
from tests.support import UNIT

KEYS = {"minimize": "loss", "space": {"x": UNIT}}


@pytest.fixture
def here(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    project.defaults |= {"objective": None, "budget": None, "strategy": None}
    project.experiment()
    return project


@pytest.fixture(params=["snapshot", "journal"])
def either_log(request, here, monkeypatch):
    """A long log is kept up by way of the journal."""
    if request.param == "journal":
        monkeypatch.setattr(manual, "SMALL_LOG", 0)
    return here


def test_a_search_by_hand_is_the_search_that_run_makes(either_log):
    for _ in range(4):
        study = hptune.Study(KEYS)
        for _ in range(4):
            trial = study.ask()
            study.tell(trial, (trial.params["x"] - 0.3) ** 2)
    either_log.write("train.py", "def f(x): return (x - 0.3) ** 2")
    run = hptune.run(KEYS, objective="train.f", budget=16, output="run.json")
    assert [(t.params, t.value) for t in study.results.trials] == [(t.params, t.value) for t in run.trials]
    assert study.results.best.value < 1e-3 and not (either_log / "results.json.journal").exists()


def test_an_open_trial_survives_between_commands_and_is_avoided(here):
    here.experiment(space={"x": [1, 2, 3]})
    asked = [json.loads(here.cli("ask", "--json").stdout) for _ in range(3)]
    assert [each["number"] for each in asked] == [0, 1, 2] and {each["params"]["x"] for each in asked} == {1, 2, 3}
    assert "exhausted" in here.cli("ask", status=1).stderr
    assert "Open, until you tell the result: 0, 1, 2" in here.cli("show").stdout
    here.cli("tell", 2, "loss=0.31", "size=12")
    here.cli("tell", 0, "--failed")
    assert "best so far" in here.cli("tell", "results.json", 1, "-5").stdout
    assert [(t["status"], t["metrics"]) for t in here.trials] == [
        ("failed", {}),
        ("ok", {"loss": -5}),
        ("ok", {"loss": 0.31, "size": 12}),
    ]
    assert here.best()["params"] == asked[1]["params"] and len(here.lines("results.csv")) == 3


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ([7, "loss=1"], "has no trial 7. The open trials are: 1"),
        ([0, "loss=1"], "Trial 0 has finished already (loss=2)"),
        ([1], "it has no result. Give loss=NUMBER"),
        ([1, "los=1"], "the metric 'loss' is missing. Reported: los"),
        ([1, "loss=nan"], "not a finite number"),
        ([1, "loss=.inf"], "not a finite number"),
        ([1, "loss=0,31"], "not a finite number"),
        ([1, "loss", "=", "1"], "without spaces"),
        ([1, "loss=1", "loss=2"], "given twice"),
        ([1, "loss=1", "--failed"], "cannot both fail and have a result"),
        ([1, "loss=1", "x=7"], "x is a parameter"),
        (["loss=1"], "The number comes first"),
    ],
)
def test_a_bad_tell_is_a_clear_error_and_changes_nothing(here, words, said):
    study = hptune.Study("experiment.yaml")
    study.tell(study.ask(), 2)
    study.ask()
    before = (here / "results.json").read_bytes()
    assert said in here.cli("tell", *words, status=2).stderr
    assert (here / "results.json").read_bytes() == before
    assert study.tell(1, 1).value == 1


@pytest.mark.parametrize("result", [math.nan, None, "0.3", {"other": 1}, {"loss": math.inf}, np.ma.masked])
def test_after_a_bad_result_the_trial_can_be_told_again(either_log, result):
    study = hptune.Study(KEYS)
    trial = study.ask()
    with pytest.raises(hptune.InputError, match="still open"):
        study.tell(trial, result)
    assert study.tell(trial, np.float32(0.5)).metrics == {"loss": 0.5}
    with pytest.raises(hptune.InputError, match="finished already"):
        study.tell(trial, 0.1)


WORKER = """
import sys, hptune
from hptune.study import manual
manual.SMALL_LOG = 10
study = hptune.Study("experiment.yaml")
for _ in range(15):
    trial = study.ask()
    study.tell(trial, {"loss": trial.params["x"], "asked_as": trial.number})
"""


def test_several_processes_share_a_study(here):
    here.experiment(strategy="sobol")
    workers = [subprocess.Popen([sys.executable, "-c", WORKER]) for _ in range(3)]
    assert [worker.wait() for worker in workers] == [0, 0, 0]
    trials = hptune.load("results.json").trials
    assert [trial.number for trial in trials] == [trial.metrics["asked_as"] for trial in trials] == list(range(45))
    assert len({trial.value for trial in trials}) == 45 and all(t.value == t.params["x"] for t in trials)


def test_of_two_tells_at_once_exactly_one_counts(either_log):
    def tell(value):
        try:
            return hptune.Study(KEYS).tell(0, value).value
        except hptune.InputError:
            return None

    hptune.Study(KEYS).ask()
    with ThreadPoolExecutor(4) as pool:
        accepted = [value for value in pool.map(tell, [1, 2, 3, 4]) if value]
    assert [trial.value for trial in hptune.load("results.json").trials] == accepted and len(accepted) == 1


def test_a_tell_is_kept_although_the_experiment_has_changed_since(here):
    here.experiment(space={"x": [1]})
    here.cli("ask")
    here.experiment(space={"x": [2, 3]})
    here.cli("ask")
    here.cli("tell", 0, "loss=1")
    here.cli("tell", 1, "loss=5")
    assert [trial.get("unranked") for trial in here.trials] == ["space", None]


def test_a_run_leaves_open_trials_alone_and_a_tell_leaves_a_runs_trials_alone(here):
    here.experiment("def f(x): return x", objective="train.f", budget=4)
    asked = json.loads(here.cli("ask", "--json").stdout)
    here.run()
    assert [trial["number"] for trial in here.trials] == [1, 2, 3]
    here.cli("tell", 0, "loss=-1")
    assert here.best()["params"] == asked["params"]
    assert "budget of 4 trials is spent" in here.cli("ask", status=1).stderr


def test_added_results_rank_inform_and_never_run_again(here):
    here.experiment("def f(x, y): return x", objective="train.f", space={"x": [1, 2, 3, 4], "y": "same"}, budget=9)
    here.write("known.csv", "x,loss,note\n1,-1,a\n3,30,b\n")
    assert "Added 2 trials" in here.cli("add", "known.csv").stdout
    assert "Added 0 trials" in here.cli("add", "known.csv").stdout
    here.run()
    assert sorted((t["params"]["x"], t["value"]) for t in here.trials) == [(1, -1), (2, 2), (3, 30), (4, 4)]
    here.write("known.csv", "x,loss\n1,-1\n3,3\n")
    assert "Trial 4 has the values of trial 1" in here.cli("add", "known.csv").stdout
    assert here.best()["added"] and here.best()["params"] == {"x": 1, "y": "same"}


def test_added_results_lead_the_search_to_the_best_place(here):
    study = hptune.Study(KEYS, budget=2)
    for x in np.linspace(0, 1, 15):
        study.add({"x": x}, (x - 0.83) ** 2)
    assert min(abs(study.ask().params["x"] - 0.83) for _ in range(2)) < 0.03


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("x,y,loss\n0.5,1,1\n7,1,1\n", "line 3"),
        ("x,loss\n0.5,1\n", "no value for y"),
        ("x,y,lost\n0.5,1,1\n", "no column 'loss'"),
        ("x,y,loss\n0.5,1,\n", "no row with a result"),
    ],
)
def test_a_table_is_added_whole_or_not_at_all(here, table, said):
    here.experiment(space={"x": UNIT, "y": [1, 2]})
    here.write("known.csv", table)
    assert said in here.cli("add", "known.csv", status=2).stderr
    assert here.trials == []


def test_a_discarded_trial_stays_and_neither_ranks_nor_informs(either_log):
    def after_a_typo(value, output):
        study = hptune.Study(KEYS, output=output)
        for _ in range(7):
            trial = study.ask()
            study.tell(trial, (trial.params["x"] - 0.3) ** 2)
        study.discard(study.add({"x": 0.9}, value))
        assert study.results.best.number != 7 and study.results.trials[7].value == value
        return study.ask().params

    assert after_a_typo(-100, "a.json") == after_a_typo(100, "b.json")


def test_an_open_trial_can_be_discarded_and_stays_so_after_a_change(here):
    study = hptune.Study("experiment.yaml")
    study.tell(study.ask(), 1)
    study.ask()
    here.cli("discard", 0, 1)
    assert "has no trial 9" in here.cli("discard", 9, status=2).stderr
    assert hptune.Study("experiment.yaml", score="best").open_trials == []
    assert [trial["unranked"] for trial in here.trials] == ["discarded"] * 2
    assert "discarded" in here.cli("best", status=1).stderr


def test_steps_by_hand_stop_a_trial_early_and_outlive_their_process(here):
    def begin(offset):
        trial = hptune.Study(KEYS, early_stopping={"max_steps": 10}).ask()
        for step in range(1, 11):
            trial.report(offset + 1 / step, step=step)
            if trial.should_prune():
                break
        return trial.number

    for offset in (0, 5):
        here.cli("tell", "results.json", begin(offset))
    assert [(t["status"], t["steps"]) for t in here.trials] == [("ok", 10), ("stopped", 2)]


def test_a_trial_that_goes_on_despite_the_advice_to_stop_keeps_its_result(here):
    study = hptune.Study(KEYS, early_stopping={"max_steps": 10})
    for curve in ([1 / n for n in range(1, 11)], [9] * 9 + [0]):
        trial, advice = study.ask(), []
        for loss in curve:
            trial.report(loss)
            advice.append(trial.should_prune())
        study.tell(trial)
    assert any(advice) and (study.results.best.number, study.results.best.steps) == (1, 10)


def test_a_trial_can_report_its_steps_in_another_process(here):
    study = hptune.Study(KEYS)
    copy = pickle.loads(pickle.dumps(trial := study.ask()))
    copy.report(3)
    copy.report(2)
    assert copy.params == trial.params and study.tell(trial).curve == [3, 2]


def test_a_late_tell_after_a_restart_is_not_credited_to_another_trial(here):
    here.cli("ask")
    assert json.loads(here.cli("ask", "--restart", "--json").stdout)["number"] == 1
    assert "has no trial 0" in here.cli("tell", 0, "loss=1", status=2).stderr


def test_tell_notices_another_experiments_log_and_a_changed_direction(here):
    here.cli("ask")
    here.write("other.yaml", (here / "experiment.yaml").read_text())
    assert "is the log of experiment.yaml" in here.cli("tell", "other.yaml", 0, 1, status=2).stderr
    here.experiment(maximize="loss")
    assert "still ranks by 'minimize loss'" in here.cli("tell", 0, 1).stderr


def test_a_told_result_is_tied_to_the_objectives_code(here):
    here.experiment("def f(x): return x", objective="train.f", budget=3)
    here.cli("ask")
    here.cli("tell", 0, 1)
    here.write("train.py", "def f(x): return x + 5")
    assert "train.py changed" in here.run(status=2).stderr


def test_repeats_and_trade_offs_by_hand(here):
    study = hptune.Study(KEYS, repeats=2, maximize="speed")
    first, second = study.ask(), study.ask()
    assert first.params == second.params and first.seed != second.seed
    study.tell(first, {"loss": 1, "speed": 5})
    study.tell(second, {"loss": 3, "speed": 7})
    assert [(each.count, each.metrics) for each in study.results.best] == [(2, {"loss": 2, "speed": 6})]


def test_run_says_that_an_experiment_without_an_objective_is_for_ask(here):
    assert "use hptune ask" in here.run(status=2).stderr
    assert "serves hptune ask and tell" in here.cli("check").stdout
