"""Cheap trials, checkpoints that go on, asha and pbt."""

import json
import signal
import sys
from collections import Counter

import pytest

import hptune
from hptune.errors import InputError
from hptune.experiment.loading import load_experiment
from hptune.experiment.model import STRATEGIES
from hptune.objectives.messages import Outcome
from hptune.study.study import Study
from tests.support import UNIT, wait_until

EPOCHS = {"type": "fidelity", "low": 1, "high": 9}
CONTINUES = EPOCHS | {"continues": True}


def search(function, workers=1, resume_at=None, **keys):
    """In this process, until the study ends. Each trial costs its epochs."""
    keys = {"objective": "unused.f", "minimize": "loss", "space": {"x": UNIT, "epochs": EPOCHS}, "budget": 6} | keys
    study, running = Study(experiment := load_experiment(keys)), []
    while True:
        if len(study.log.trials) == resume_at:
            study = Study(experiment, study.storage)
        while len(running) < workers and (task := study.ask()):
            running.append(task)
        if not running:
            return study.log.finished()
        task = running.pop(0)
        loss, paid = function(**task.params), epochs_paid(task, study.log.trials)
        metrics = {} if loss is None else {"loss": loss, "paid": paid}
        study.tell(Outcome(task.number, "ok" if metrics else "failed", metrics=metrics))


def epochs_paid(trial, trials):
    return trial.params["epochs"] - (0 if trial.parent is None else trials[trial.parent].params["epochs"])


def flattering(x, epochs, **others):
    """A short trial looks better than any whole one."""
    return (x - 0.3) ** 2 + epochs / 9


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("budget", [1, 2, 7])
@pytest.mark.parametrize("unit", ["trials", "cost"])
@pytest.mark.parametrize("name", [*STRATEGIES, "optuna.samplers.TPESampler"])
def test_only_whole_trials_rank_and_the_budget_always_has_room_for_one(name, unit, budget, workers):
    strategy = {"name": "grid", "points": 20} if name == "grid" else name
    limit = {"budget": budget} if unit == "trials" else {"cost": "paid", "budget": {"cost": 9 * budget}}
    trials = search(flattering, workers, strategy=strategy, space={"x": UNIT, "epochs": CONTINUES}, **limit)
    assert {trial.params["epochs"] for trial in trials if trial.ranks} == {9}
    assert all(trial.unranked == "fidelity" for trial in trials if trial.params["epochs"] < 9)
    assert all(type(trial.params["epochs"]) is int for trial in trials)
    spent = sum(trial.metrics["paid"] for trial in trials)
    assert 9 * (budget - 1) < spent <= 9 * budget if unit == "trials" else spent <= 9 * (budget + workers)


@pytest.mark.parametrize("strategy", ["bayes", "asha", "pbt"])
@pytest.mark.parametrize("resume_at", [3, 11])
def test_a_resume_goes_on_as_if_nothing_had_happened(strategy, resume_at):
    keys = {"strategy": strategy, "space": {"x": UNIT, "y": [1, 2], "epochs": CONTINUES}, "budget": 12}
    resumed, whole = (
        [(t.params, t.parent) for t in search(flattering, resume_at=at, **keys)] for at in (resume_at, None)
    )
    assert resumed == whole


def test_bayes_explores_cheaply_and_is_not_misled_for_long():
    trials = search(lambda x, epochs: (x - (0.8 if epochs == 9 else 0.2)) ** 2, budget=20)
    assert trials[0].params["epochs"] < 9 and len(trials) > 20
    assert min(trial.value for trial in trials if trial.ranks) < 1e-3


def test_asha_promotes_the_best_third():
    trials = search(flattering, strategy="asha", budget=30)
    counts = Counter(trial.params["epochs"] for trial in trials)
    assert set(counts) == {1, 3, 9} and counts[1] > 2 * counts[3] > 3 * counts[9]
    best = min((trial for trial in trials[:-9] if trial.params["epochs"] == 1), key=lambda trial: trial.value)
    assert min(trial.value for trial in trials if trial.ranks) <= flattering(best.params["x"], 9)
    assert all(trial.parent is None for trial in trials)


@pytest.mark.parametrize("strategy", ["bayes", "asha"])
def test_a_finite_space_is_used_up(strategy):
    trials = search(flattering, strategy=strategy, space={"x": [0, 0.3, 1], "epochs": EPOCHS}, budget=99)
    assert sorted(trial.params["x"] for trial in trials if trial.ranks) == [0, 0.3, 1]


@pytest.mark.parametrize("strategy", ["bayes", "asha", "pbt"])
def test_constraints_and_formulas_hold_at_every_fidelity(strategy):
    space = {"x": UNIT, "epochs": CONTINUES, "steps": {"type": "derived", "value": "100 * epochs"}}
    trials = search(lambda x, **others: -x, strategy=strategy, space=space, constraints="x * epochs <= 5")
    assert all(t.params["steps"] == 100 * t.params["epochs"] and t.params["x"] * 9 <= 5 for t in trials)


@pytest.mark.parametrize("strategy", ["bayes", "asha", "pbt"])
def test_no_trial_goes_on_from_a_failed_one(strategy):
    def loss(x, epochs):
        return None if x > 0.5 else -x

    trials = search(loss, 3, strategy=strategy, space={"x": UNIT, "epochs": CONTINUES})
    assert any(trial.ranks for trial in trials)
    assert not any(trials[trial.parent].failed for trial in trials if trial.parent is not None)


def test_a_fidelity_of_fractions():
    trials = search(flattering, strategy="asha", space={"x": UNIT, "epochs": EPOCHS | {"low": 0.1, "high": 1}})
    assert {trial.params["epochs"] for trial in trials} == {0.111111, 0.333333, 1.0}


@pytest.mark.parametrize("workers", [1, 3, 20])
def test_pbt_trains_every_round_and_varies_only_what_fits_a_checkpoint(workers):
    space = {"x": UNIT, "width": {"type": "int", "low": 1, "high": 99}, "kind": ["a", "b"], "epochs": CONTINUES}
    trials = search(flattering, workers, strategy="pbt", space=space, budget=8)
    assert Counter(trial.params["epochs"] for trial in trials) == dict.fromkeys(range(1, 10), 8)
    pairs = [(trial.params, trials[trial.parent].params) for trial in trials if trial.params["epochs"] > 1]
    assert {name for child, parent in pairs for name in child if child[name] != parent[name]} == {"x", "epochs"}
    assert all(child["epochs"] == parent["epochs"] + 1 for child, parent in pairs)


def test_repeats_are_of_whole_trials():
    counts = Counter((t.params["x"], t.params["epochs"]) for t in search(flattering, repeats=2, budget=12))
    assert {count for (_, epochs), count in counts.items() if epochs < 9} == {1}
    assert max(counts.values()) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"space": {"x": UNIT, "epochs": EPOCHS, "rows": EPOCHS}}, "one fidelity, and epochs is one already"),
        ({"constraints": "epochs < 9"}, "Only trials with the fidelity epochs at high, 9, can rank"),
        ({"strategy": "pbt"}, "pbt needs a fidelity that continues"),
        ({"strategy": "asha", "space": {"x": UNIT}}, "asha needs a fidelity"),
        ({"space": {"epochs": EPOCHS}}, "no parameter to search"),
        ({"space": {"x": UNIT, "epochs": EPOCHS | {"low": 0}}}, "greater than 0"),
        ({"space": {"x": UNIT, "epochs": EPOCHS | {"low": 10}}}, "Swap them"),
        ({"space": {"x": UNIT | {"when": {"epochs": 9}}, "epochs": EPOCHS}}, "'epochs' is a fidelity"),
        ({"space": {"x": UNIT, "epochs": CONTINUES}, "score": "mean"}, "means of steps do not compare"),
        ({"space": {"x": UNIT, "epochs": CONTINUES}, "require": "seconds < 9"}, "seconds do not compare"),
        ({"space": {"x": UNIT, "epochs": CONTINUES}, "strategy": {"name": "pbt", "vary": ["y"]}}, "'y' is not a"),
    ],
)
def test_a_clear_error(keys, message):
    with pytest.raises(InputError, match=message):
        search(flattering, **keys)


# The checkpoint lists the x of each epoch. A high x is best at first, and a low one later.
TRAIN = """
    import json, os, sys, time
    from pathlib import Path
    def epochs_of(x, epochs, folder):
        saved = Path(folder, "model.pt")
        done = json.loads(saved.read_text()) if saved.exists() else []
        while len(done) < epochs:
            done.append(x)
            yield {"epoch": len(done), "loss": sum((x - 1 + n / 8) ** 2 for n, x in enumerate(done)) - len(done)}
            Path(folder, "next").write_text(json.dumps(done))
            os.replace(Path(folder, "next"), saved)
            with open("trained.log", "a") as log:
                print(x, file=log)
            time.sleep(float(os.environ.get("PAUSE", 0)))
    def f(x, epochs, trial):
        yield from epochs_of(x, epochs, trial.dir)
    if __name__ == "__main__":
        for step in epochs_of(float(sys.argv[1]), int(sys.argv[2]), sys.argv[3]):
            print(json.dumps(step))
"""
COMMAND = {"command": f"{sys.executable} train.py {{x}} {{epochs}} {{trial.dir}}"}
KEYS = {"space": {"x": UNIT, "epochs": CONTINUES | {"low": 3}}, "strategy": "pbt", "budget": 4}


def trained_with(trial, trials):
    """The x of each epoch, by the log."""
    before = trained_with(trials[trial["parent"]], trials) if "parent" in trial else []
    return before + [trial["params"]["x"]] * (trial["params"]["epochs"] - len(before))


def checkpoint(project, number):
    return json.loads((project / f"results.trials/{number}/model.pt").read_text())


@pytest.mark.parametrize("kind", [{}, COMMAND], ids=["function", "command"])
@pytest.mark.parametrize("strategy", ["asha", "pbt"])
def test_a_trial_starts_from_a_copy_of_its_parents_folder(anywhere, strategy, kind):
    trials = anywhere.tune(TRAIN, **KEYS | kind | {"strategy": strategy, "workers": 2})
    assert any("parent" in trial for trial in trials)
    assert all(checkpoint(anywhere, trial["number"]) == trained_with(trial, trials) for trial in trials)
    assert 27 < len(anywhere.lines("trained.log")) <= 36


@pytest.mark.parametrize("strategy", ["asha", "pbt"])
def test_keep_spares_what_may_go_on_and_a_kill_loses_nothing(project, strategy, monkeypatch):
    project.experiment(TRAIN, **KEYS | {"strategy": strategy, "keep": 1, "workers": 2})
    monkeypatch.setenv("PAUSE", "0.05")
    run = project.start()
    wait_until(lambda: (project / "trained.log").exists() and len(project.lines("trained.log")) > 16)
    run.send_signal(signal.SIGKILL)
    run.wait()
    wait_until(lambda: not project.processes())
    project.run(env={"PAUSE": "0"})
    trials, best = project.trials, project.best()
    for trial in trials:
        xs = trained_with(trial, trials)
        assert trial["value"] == pytest.approx(sum((x - 1 + n / 8) ** 2 for n, x in enumerate(xs)) - len(xs))
        assert ("parent" in trial) == (trial["params"]["epochs"] > 3)
    assert [path.parent.name for path in project.folder.glob("results.trials/*/model.pt")] == [str(best["number"])]


@pytest.mark.parametrize("kind", [{}, {"command": "echo loss={x} epochs={epochs}"}], ids=["function", "command"])
def test_continues_is_refused_where_the_first_trial_saves_nothing_in_its_folder(project, kind):
    assert not project.tune("def f(x, epochs): return x", status=2, **KEYS | kind)
    assert "saved nothing" in project.last.stderr


def test_a_deleted_checkpoint_is_not_gone_on_from(project):
    before = len(project.tune(TRAIN, **KEYS | {"strategy": "asha", "keep": 1}))
    project.run("--budget", 12)
    assert all(trial.get("parent", before) >= before for trial in project.trials[before:])


@pytest.mark.parametrize("kind", [{}, COMMAND], ids=["function", "command"])
def test_best_prints_the_schedule_and_rerun_replays_it(project, kind):
    trials = project.tune(TRAIN, **KEYS | kind | {"budget": 8})
    best = project.best()
    xs = trained_with(best, trials)
    assert len(set(xs)) > 1 and [stage["x"] for stage in best["schedule"]] == list(dict.fromkeys(xs))
    assert f"x={xs[0]}, epochs=" in project.cli("best").stdout
    project.cli("report")
    assert f"train.py {xs[-1]} 9" not in (project / "results.html").read_text()
    again = json.loads(project.cli("rerun", "--json", "--dir", "again").stdout)
    assert again["value"] == best["value"] and json.loads((project / "again/model.pt").read_text()) == xs
    project.cli("rerun", "--seeds", 2, "--set", "epochs=12", "--dir", "longer")
    assert json.loads((project / "longer/1/model.pt").read_text()) == xs + [xs[-1]] * 3


def test_the_best_step_may_lie_in_an_earlier_part_of_the_training(project):
    code = """
        def f(x, epochs, trial):
            (trial.dir / "checkpoint").touch()
            yield from ([x - 1] if epochs == 3 else []) + [x, x]
    """
    project.tune(code, **KEYS | {"strategy": "asha", "score": "best"})
    assert project.best()["value"] == project.best()["params"]["x"] - 1


def test_no_checkpoint_of_a_discarded_trial_is_gone_on_from(project):
    project.experiment(**KEYS | {"objective": None})
    study = hptune.Study(project / "experiment.yaml", output=str(project / "results.json"))
    for _ in range(4):
        (trial := study.ask()).dir.joinpath("model.pt").write_text(str(trial.number))
        study.tell(trial, trial.number)
    study.discard(0)
    assert study.ask().params["epochs"] == 3  # in its place
    assert (study.ask().dir / "model.pt").read_text() == "1"


def test_raising_high_makes_the_earlier_trials_cheap_ones(project):
    project.tune(TRAIN, **KEYS | {"strategy": "asha"})
    project.tune(**KEYS | {"strategy": "asha", "space": {"x": UNIT, "epochs": CONTINUES | {"high": 27}}})
    assert {trial["params"]["epochs"] for trial in project.best("--top", 99)} == {27}


def test_compare_counts_cheap_trials_as_their_share(project):
    project.experiment("def f(x, epochs): return x - 1 / epochs", space={"x": UNIT, "epochs": EPOCHS}, budget=4)
    shown = project.cli("compare", "--strategies", "asha,bayes,optuna.samplers.TPESampler", "--seeds", 2).stdout
    results = [float(line.split()[-1]) for line in shown.splitlines() if line.strip().startswith("asha ")][:2]
    assert results and all(-1 / 9 <= value < 1 for value in results)
