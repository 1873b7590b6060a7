"""One meaning of best, whatever happened before."""

import csv
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hptune
from hptune.experiment.loading import load_experiment
from hptune.runner.listener import Listener
from hptune.runner.run import run_experiment
from hptune.storage.standings import Standings
from hptune.storage.trial import Goal, Trial
from hptune.study.resume import IfExists
from tests.support import UNIT, wait_until

IN_ORDER = {"name": "grid", "order": "lexicographic"}
FORMAT_1 = Path(__file__).parents[1] / "storage/format-1"


def test_under_auto_a_late_find_that_is_plainly_better_wins(project):
    code = "import random\ndef f(x, trial): return 10 * x + random.Random(f'{x}{trial.seed}').gauss(0, 0.001)"
    start = [{"x": 0.5 + n / 40} for n in range(14)] + [{"x": 0}]
    project.tune(code, repeats="auto", start=start, budget=20)
    assert any(trial.get("held_out") for trial in project.trials) and project.best()["params"] == {"x": 0}


def test_a_target_is_reached_only_by_what_best_prints(project):
    code = "def f(x, trial): return x + 10 * (trial.seed % 2)"
    project.tune(code, space={"x": [3, 2, 1]}, strategy=IN_ORDER, repeats=2, budget=4)
    project.tune(space={"x": [3, 2, 1]}, strategy=IN_ORDER, budget={"target": 4})
    assert "target of 4.0 is reached" in project.last.stderr
    assert (len(project.trials), project.best()["value"]) == (5, 1)


def test_a_point_that_lacks_repeats_does_not_reach_the_target(project):
    project.tune("def f(x, trial): return 10 * trial.seed", repeats=2, budget={"target": 1, "trials": 4})
    assert len(project.trials) == 4 and "target" not in project.last.stderr


def test_patience_counts_points(project):
    assert len(project.tune("def f(x): return 1", repeats=5, budget={"patience": 4})) == 25


@pytest.mark.parametrize(("before", "after"), [("tiny", None), (None, "full"), ("tiny", "full")])
def test_a_constant_is_guarded_as_args_are(project, before, after):
    spaces = [{"x": UNIT} | ({"subset": subset} if subset else {}) for subset in (before, after)]
    project.tune("def f(x, subset='other'): return x + 10 * (subset != 'tiny')", space=spaces[0])
    project.tune(space=spaces[1], budget=6, status=2)
    assert "the constant subset changed" in project.last.stderr
    project.run("--resume")
    assert project.best()["value"] > 10


def test_a_trial_with_a_parameter_that_is_gone_does_not_rank(project):
    project.tune("def f(x, y=5): return x + y", space={"x": UNIT, "y": [0, 1]})
    project.tune(budget=6)
    assert [trial.get("unranked") for trial in project.trials] == ["space"] * 3 + [None] * 3


def test_a_log_keeps_its_trial_seed(project):
    project.experiment(command="echo loss={x} {trial.seed}", budget=2, seed=1)
    project.run()
    project.run("--seed", 2, "--budget", 4)
    assert {trial["seed"] for trial in project.trials} == {1_000_003}
    assert project.cli("best").stdout.rstrip().endswith(" 1000003")


CHECKPOINTED = """
    import os, random, time
    def f(x, trial):
        saved = trial.dir / "epoch"
        first = int(saved.read_text()) if saved.exists() and MODE != "starts over" else 0
        for epoch in range(first, 6):
            while epoch == 4 and not os.path.exists("go"):
                open("held", "w").close()
                time.sleep(0.02)
            saved.write_text(str(epoch + 1 if MODE != "goes back" else epoch // 3 * 3))
            yield dict(loss=[5, 1, 6, 7, 8, 9][epoch] + random.random() / 1e9 * (MODE != "goes back"), epoch=epoch)
"""


@pytest.mark.parametrize("mode", ["goes on", "goes back", "starts over"])
def test_an_interrupted_trial_scores_as_an_unbroken_one(project, mode):
    project.experiment(CHECKPOINTED.replace("MODE", repr(mode)), score="best", budget=1)
    run = project.start()
    wait_until(lambda: (project / "held").exists() and len(hptune.load(project / "results.json").running[0].curve) == 4)
    wait_until(lambda: "trial 0: step 4, loss 7" in (project / "out.txt").read_text())
    assert "trial 0: step 4, loss 7" in project.cli("show").stdout
    run.kill()
    run.wait()
    assert "interrupted, step 4, loss 7" in project.cli("show", 0).stdout
    project.write("go", "")
    project.run()
    (trial,) = project.trials
    assert trial["curve"] == pytest.approx([5, 1, 6, 7, 8, 9]) and trial["metrics"]["epoch"] == 1
    assert trial["scores"]["mean"] == pytest.approx({"loss": 6, "epoch": 2.5})
    assert [path.name for path in (project / "results.trials").iterdir()] == ["0"]


def test_a_trial_that_has_not_begun_to_move_is_not_judged_early(project):
    code = """
        import random
        def f(warmup):
            for e in range(50):
                final = 0.5 - warmup / 25
                yield 1 + random.random() / 500 if e < warmup else final + (1 - final) * 0.7 ** (e - warmup)
    """
    space = {"warmup": [0, 2, 5, 10]}
    trials = project.tune(code, space=space, strategy=IN_ORDER, budget=4, early_stopping={"max_steps": 50})
    assert [trial["status"] for trial in trials] == ["ok"] * 4


def test_a_masked_value_fails_its_trial(project):
    code = """
        import numpy as np
        RESULTS = [np.ma.masked_invalid([0.3, np.nan]).mean(), np.ma.masked, np.ma.array([1], mask=True)]
        def f(x, trial): return RESULTS[trial.number] if trial.number < 3 else dict(loss=np.ma.masked)
    """
    assert [trial["value"] for trial in project.tune(code, budget=4)] == [0.3, None, None, None]


def test_resuming_with_a_metric_that_steps_lack(project):
    project.tune("def f(x): yield from [x, 0, 1]")
    project.experiment(minimize="seconds", budget=3)
    project.run("--resume")
    project.cli("show")
    assert project.best()["value"] == min(trial["seconds"] for trial in project.trials)


def test_the_rerun_line_leaves_the_winners_folder_alone(project):
    project.write("t.sh", "echo $$ > $2/model; echo $1")
    project.tune(command="sh t.sh {x} {trial.dir}", budget=1)
    saved = project.lines("results.trials/0/model")
    subprocess.run(project.cli("best").stdout.partition("Command: ")[2], shell=True, cwd=project.folder, check=True)
    assert project.lines("results.trials/0/model") == saved and project.lines("results.rerun-1/model")


def test_what_holds_args_is_no_more_readable_than_the_experiment(project):
    project.experiment(command="echo {x} {params_file}", args={"token": "secret"}, minimize="seconds")
    (project / "experiment.yaml").chmod(0o600)
    project.run()
    assert {path.stat().st_mode & 0o077 for path in project.folder.iterdir()} == {0}


def test_score_mean_counts_every_step_and_other_scores_can_follow(project):
    code = "def f(x): yield from (dict(loss=loss, fold=n) for n, loss in enumerate({1: [1, 9, 5], 2: [4, 4, 7]}[x]))"
    keys = {"space": {"x": [1, 2]}, "strategy": IN_ORDER, "require": "fold < 9"}
    for score, values in ("mean", [5, 5]), ("last", [5, 7]), ("best", [1, 4]), ("mean", [5, 5]):
        assert [trial["value"] for trial in project.tune(code, score=score, **keys)] == pytest.approx(values)
    assert project.best()["metrics"]["fold"] == 1


@pytest.mark.parametrize("score", ["best", "mean"])
def test_a_log_of_the_first_release_is_scored_anew(project, score):
    shutil.copytree(FORMAT_1, project.folder, dirs_exist_ok=True)
    text = (project / "experiment.yaml").read_text().replace("require: size < 64", f"score: {score}")
    project.write("experiment.yaml", text)
    project.run()
    curve = project.best()["curve"]
    assert project.best()["value"] == pytest.approx(max(curve) if score == "best" else sum(curve) / len(curve))


def test_integer_keys_are_restored_from_the_log(project):
    project.write("train.py", "def f(w): return -sum(w or [])")
    project.write("experiment.yaml", "objective: train.f\nminimize: loss\nspace: {w: [null, {0: 1, 7: 5}]}\nbudget: 2")
    project.run()
    assert hptune.load(project / "results.json").best.params == {"w": {0: 1, 7: 5}}


MOODY = """
    import os, random, signal, psutil
    def f(x, y, trial, z=0):
        rng = random.Random(f"{x} {y} {trial.seed}")
        for step in range(1, 7):
            if rng.random() < 0.015:
                raise ValueError("unlucky")
            if os.path.exists("doom") and (trial.number, step) == (int(open("doom").read()), 3):
                psutil.Process().parent().parent().kill()
            yield dict(loss=round(x + y / 3 + 1 / step + rng.gauss(0, 0.1), 1), size=y + rng.random())
"""


def random_keys(rng):
    stopping = rng.random() < 0.3
    return {
        "space": {"x": UNIT | {"low": rng.choice([0, 0, 0.2])}, "y": [0, 1, 2]} | rng.choice([{}, {}, {"z": [0, 1]}]),
        "repeats": 1 if stopping else rng.choice([1, 2, 3, "auto", "auto"]),
        "early_stopping": {"max_steps": 6} if stopping else None,
        "require": rng.choice([None, "size < 2.2", "size > 0.3"]),
        "score": rng.choice(["last", "best", "mean"]),
        "workers": rng.choice([1, 1, 3]),
        "reproducible": rng.random() < 0.3,
        "seed": rng.randrange(3),
    }


@pytest.mark.parametrize("seed", range(6))
def test_every_view_names_the_same_leader_after_a_random_history(project, monkeypatch, seed):
    rng, statuses = random.Random(seed), []
    monkeypatch.chdir(project.folder)
    project.write("doom", str(rng.randrange(5, 15)))
    project.experiment(MOODY, budget=20, **random_keys(rng))
    subprocess.run([sys.executable, "-m", "hptune", "run"], capture_output=True)
    (project / "doom").unlink()

    class Display(Listener):
        def tick(self, status):
            statuses.append(status)

    for budget in (30, 45):
        project.experiment(budget=budget, **(keys := random_keys(rng)))
        run_experiment(load_experiment("experiment.yaml"), IfExists.RESUME, listener=Display()).raise_problem()
        results = hptune.load("results.json")
        best, (shown,) = results.best, statuses[-1]().leaders
        assert (shown.number, shown.value) == (best.number, best.value) == (results.ranked[0].number, best.value)

        live, arrived = Standings(results.goal, results.settings.repeats), []
        for trial in rng.sample(results.trials, len(results.trials)):
            live.add(trial)
            arrived.append(trial)
            rebuilt = Standings(results.goal, results.settings.repeats, sorted(arrived, key=lambda t: t.number))
            assert live.leaders == rebuilt.leaders == rebuilt.ranked()[:1]
            assert live.points_without_gain(0) == rebuilt.points_without_gain(0)
        assert live.ranked() == results.ranked

    assert (project.best()["number"], project.best()["value"]) == (best.number, best.value)
    row = next(csv.DictReader(project.lines("results.csv")))
    assert (int(row["number"]), float(row["loss"])) == (best.number, best.value)
    assert results.leader_history()[-1][1] == best
    project.cli("report")
    assert re.search(rf"[Tt]rial {best.number}\b", (project / "results.html").read_text())
    for target, reached in (best.value, True), (best.value - 1e-9, False):
        project.experiment(budget={"trials": 45, "target": target}, **keys)
        reason = run_experiment(load_experiment("experiment.yaml")).reason
        assert ("target" in reason) == (reached and not live.provisional)


def test_a_front_kept_up_live_equals_one_rebuilt():
    rng, goal = random.Random(0), Goal.of(["a", "b"], ["c"], "last")
    for repeats in (1, 2):
        live, trials = Standings(goal, repeats), []
        for number in range(120):
            metrics, status = {name: rng.randint(0, 9) for name in "abc"}, "ok" if rng.random() < 0.9 else "failed"
            trials.append(Trial(number, status, {"x": rng.randrange(50)}, None, metrics, 0, repeat=int(number == 60)))
            live.add(trials[-1])
            assert live.leaders == Standings(goal, repeats, reversed(trials)).leaders


def test_rows_are_flat_and_keep_every_trial(project):
    code = "def f(status): return dict(val=dict(loss=1 / status), number=7)"
    project.tune(code, space={"status": [0, 2]}, minimize="val.loss", strategy=IN_ORDER)
    failed, row = hptune.load(project / "results.json").rows
    assert failed.keys() == row.keys() and "ZeroDivisionError" in failed["error"]
    assert (row["number"], row["status"], row["params.status"], row["val.loss"], row["metrics.number"]) == (
        1,
        "ok",
        2,
        0.5,
        7,
    )
