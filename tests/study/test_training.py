"""Early stopping, repeats, requirements and trade-offs."""

import csv
import statistics
import sys

import pytest

from tests.support import UNIT, wait_until

CURVES = """
    def f(x, trial):
        steps = 0
        try:
            for step in range(1, 21):
                steps += 1
                yield SIGN * (x + 1 / step)
        finally:
            (trial.dir / "steps").write_text(str(steps))
"""


@pytest.mark.parametrize(("sign", "goal"), [(1, {}), (-1, {"maximize": "score"})])
def test_laggards_are_stopped_but_not_before_min_steps(anywhere, sign, goal):
    stopping = {"max_steps": 20, "min_steps": 7}
    trials = anywhere.tune(CURVES.replace("SIGN", str(sign)), early_stopping=stopping, budget=30, workers=2, **goal)
    stopped = [trial for trial in trials if trial["status"] == "stopped"]
    assert len(stopped) >= 10 and all(7 <= trial["steps"] < 20 for trial in stopped)
    for trial in trials:
        assert anywhere.lines(f"results.trials/{trial['number']}/steps") == [str(trial["steps"])]
    assert anywhere.best()["params"]["x"] == min(trial["params"]["x"] for trial in trials)


@pytest.mark.parametrize(
    "curve",
    [
        "1 - (1 + x) / (1 + math.exp(3 * (8 + 4 * x - step)))",  # takes off later
        "1 - x + (1 + 2 * x) * (1 - step / 20) ** (1 + 5 * (1 - x))",  # starts far behind, and gains steadily
    ],
)
def test_a_slow_starter_that_wins_is_not_stopped(project, curve):
    code = f"import math\ndef f(x): yield from ({curve} for step in range(1, 21))"
    trials = project.tune(code, start=[{"x": 0}, {"x": 1}], early_stopping={"max_steps": 20}, budget=2)
    assert all(slow >= quick for quick, slow in zip(*(trial["curve"][:7] for trial in trials), strict=True))
    assert project.best()["params"] == {"x": 1}


def test_curves_that_cross_late_switch_the_stopping_off(project):
    code = "def f(x): yield from [x] * 19 + [-x]"
    start = [{"x": 0.5}, {"x": 0.1}, {"x": 0.9}]
    project.tune(code, start=start, early_stopping={"max_steps": 20})
    assert project.best()["params"] == {"x": 0.9}


def test_one_quick_starter_cannot_stop_all_others(project):
    code = "def f(x): yield from [x] * 19 + [-x]"
    trials = project.tune(code, start={"x": 0}, early_stopping={"max_steps": 20}, budget=12)
    assert [trial["status"] for trial in trials] == ["ok", "stopped"] + ["ok"] * 10


def test_folds_that_report_their_epochs_are_stopped_within_the_first(project):
    code = """
        import math
        def f(x, trial):
            ends = []
            for hardness in (0, 0.15, -0.1, 0.05, 0.1):
                for epoch in range(10):
                    trial.report(loss := hardness + (x - 0.3) ** 2 + math.exp(-epoch / 2), epoch)
                ends.append(loss)
            return sum(ends) / 5
    """
    trials = project.tune(code, early_stopping={"max_steps": 50}, budget=30)
    assert sum(trial["status"] == "stopped" and trial["steps"] <= 11 for trial in trials) > 15
    assert project.best()["params"]["x"] == min((trial["params"]["x"] for trial in trials), key=lambda x: abs(x - 0.3))


FOLDS = "def f(x): yield from (hardness + (x - 0.3) ** 2 for hardness in (0, 0.15, -0.1, 0.05, 0.1))"


def test_folds_race_from_the_first(project):
    trials = project.tune(FOLDS, score="mean", early_stopping={"max_steps": 5}, budget=20)
    gaps = [abs(trial["params"]["x"] - 0.3) for trial in trials]
    assert [trial["steps"] for trial in trials] == [5 if gap == min(gaps[: n + 1]) else 1 for n, gap in enumerate(gaps)]


def test_under_a_budget_of_cost_bayes_opens_with_first_folds_and_completes_the_best(project):
    code = "def f(x): yield from ({'score': fold + (x - 0.3) ** 2, 'paid': fold} for fold in range(1, 6))"
    keys = {"strategy": "bayes", "minimize": "score", "cost": "paid", "budget": {"cost": 30}}
    trials = project.tune(code, score="mean", early_stopping={"max_steps": 5}, **keys)
    whole = next(trial for trial in trials if trial["status"] == "ok")
    opening = trials[: whole["number"]]
    assert len(opening) >= 8 and {(trial["steps"], trial["stop_at"]) for trial in opening} == {(1, 1)}
    assert whole["params"] == min(opening, key=lambda trial: trial["curve"])["params"]
    assert project.best()["steps"] == 5


def test_early_stopping_resumes_exactly(project):
    keys = {"early_stopping": {"max_steps": 20}, "strategy": "bayes", "space": {"x": UNIT}}
    whole = project.tune(CURVES.replace("SIGN", "1"), budget=30, **keys)
    project.run("--restart", "--budget", 17)
    project.run()
    assert [(t["params"], t["steps"]) for t in project.trials] == [(t["params"], t["steps"]) for t in whole]


def test_a_trial_that_ends_by_itself_is_ok(project):
    code = "def f(x): yield from [1.0] * x"
    trials = project.tune(code, space={"x": [2, 5, 9]}, early_stopping={"max_steps": 5})
    assert {(trial["status"], trial["steps"]) for trial in trials} == {("ok", 2), ("ok", 5), ("ok", 9)}


def test_a_lagging_command_gets_sigterm(anywhere):
    script = """
        import signal, sys, time
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(open("terminated", "w").close()))
        for step in range(1, 11):
            print(f"loss={float(sys.argv[1]) + 1 / step}")
            time.sleep(0.03)
    """
    trials = anywhere.tune(
        script, command=[sys.executable, "train.py", "{x}"], early_stopping={"max_steps": 10}, budget=12
    )
    assert any(trial["status"] == "stopped" for trial in trials) and (anywhere / "terminated").exists()
    wait_until(lambda: not anywhere.processes(), 10)


NOISY = """
    import random
    def f(x, trial):
        return dict(loss=x + random.Random(f"{x} {trial.seed}").gauss(0, 0.2), seed=trial.seed)
"""


def test_repeated_points_rank_by_mean_with_their_error(project):
    trials = project.tune(NOISY, space={"x": [0, 1, 2]}, repeats=4, budget=6, workers=2)
    trials = project.tune(space={"x": [0, 1, 2]}, repeats=4, budget=99, workers=2)
    by_point = {x: [t["metrics"] for t in trials if t["params"]["x"] == x] for x in (0, 1, 2)}
    seeds = [sorted(each["seed"] for each in group) for group in by_point.values()]
    assert seeds[0] == seeds[1] == seeds[2] and len(set(seeds[0])) == 4 and len(trials) == 12
    losses, best = [each["loss"] for each in by_point[0]], project.best()
    assert (best["count"], best["value"]) == (4, pytest.approx(statistics.mean(losses)))
    assert best["stderr"] == pytest.approx(statistics.stdev(losses) / 2)
    assert "stderr" in project.last.stdout and "standard error" in project.cli("best", "results.json").stdout
    assert [row["count"] for row in csv.DictReader(project.lines("results.csv"))] == ["4"] * 3


def test_neither_a_failed_repeat_nor_a_missing_one_wins(project):
    code = "def f(x, trial): return 1 / 0 if trial.number == 1 else -x"
    space = {"x": [9, 1, 5]}
    project.tune(code, space=space, strategy={"name": "grid", "order": "lexicographic"}, repeats=2, budget=5)
    assert project.best()["params"] == {"x": 1}


def test_auto_repeats_the_contenders_and_reports_held_out_trials(project):
    trials, best = project.tune(NOISY, repeats="auto", budget=100), project.best()
    repeated = [trial["params"]["x"] for trial in trials if trial.get("repeat")]
    assert 15 < len(repeated) < 50 and statistics.median(repeated) < 0.25 and best["params"]["x"] < 0.2
    held_out = [trial["value"] for trial in trials if trial.get("held_out") and trial["params"] == best["params"]]
    assert (best["count"], best["value"]) == (len(held_out), pytest.approx(statistics.mean(held_out)))


def test_auto_stops_repeating_where_there_is_no_noise(project):
    trials = project.tune("def f(x): return x", repeats="auto", budget=60)
    assert len({trial["params"]["x"] for trial in trials}) > 50
    assert project.best()["value"] == min(trial["value"] for trial in trials)


TWO = "def f(x, y=0): return dict(error=(10 - x) + y, size=x)"


def test_a_trial_that_breaks_require_is_never_best(project):
    keys = {"space": {"x": [1, 5, 9]}, "minimize": "error"}
    project.tune(TWO, require="size <= 5", **keys)
    assert [trial["params"]["x"] for trial in project.best("--top", 9)] == [5, 1]
    project.tune(require="size < 0", status=1, **keys)
    assert "No trial meets require" in project.last.stderr
    project.tune(**keys)
    assert project.best()["params"]["x"] == 9


def test_a_misspelt_metric_in_require_is_named(project):
    project.tune(TWO, minimize="error", require="szie < 5", status=1)
    assert "'szie' is missing. Reported: error, size" in project.last.stderr


@pytest.mark.parametrize(
    ("goal", "front"),
    [({"minimize": ["error", "size"]}, [9, 5, 1]), ({"minimize": "error", "maximize": "size"}, [9])],
)
def test_best_prints_the_pareto_front(project, goal, front):
    trials = project.tune(TWO, space={"x": [1, 5, 9], "y": [0, 1]}, strategy="bayes", budget=9, **goal)
    assert [trial["params"] for trial in project.best()] == [{"x": x, "y": 0} for x in front]
    assert {trial["value"] for trial in trials} == {None}
    assert len(project.cli("best", "results.json").stdout.splitlines()) == 2 + len(front)
