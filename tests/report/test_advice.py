import math
import random
from pathlib import Path

import pytest

from hptune.experiment.loading import load_experiment
from hptune.report.advice import advice
from hptune.report.importance import study
from hptune.results.files import Files
from hptune.results.log import Log, State
from hptune.results.results import Results
from tests.support import UNIT, simulate

CUBE = dict.fromkeys("abcd", UNIT)


def results(function, trials=80, **keys):
    keys = {"objective": "unused.f", "minimize": "loss", "budget": trials, "space": CUBE} | keys
    log = Log(Files(Path("unused.json")), load_experiment(keys).model_dump(mode="json"), State())
    log.trials = {trial.number: trial for trial in simulate(function, trials, **keys)}
    return Results(log)


def said(function, **keys):
    return "\n".join(advice(results(function, **keys)))


def bowl(p):
    return 2 * (p["a"] - 0.5) ** 2 + (p["b"] - 0.5) ** 2


def ishigami(p):
    a, b, c = ((2 * p[name] - 1) * math.pi for name in "abc")
    return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)


BRANCHES = {"k": ["p", "q"], "a": UNIT, "b": UNIT | {"when": {"k": "p"}}, "c": UNIT | {"when": {"k": "q"}}}
# Total effects, worked out by hand.
KNOWN = [
    (lambda p: 3 * p["a"] + 2 * p["b"] + p["c"], CUBE, 60, {"a": 9, "b": 4, "c": 1, "d": 0}),
    (bowl, CUBE, 80, {"a": 4, "b": 1, "c": 0, "d": 0}),
    (lambda p: p["a"] + 2 * (p.get("b", 0.5) - 0.5), BRANCHES, 80, {"a": 1, "b": 2, "k": 1, "c": 0}),
]


@pytest.mark.parametrize("strategy", ["random", "bayes", "genetic"])
@pytest.mark.parametrize(("function", "space", "trials", "effects"), KNOWN)
def test_importance_recovers_known_shares(function, space, trials, effects, strategy):
    shares = {name: effect / sum(effects.values()) for name, effect in effects.items()}
    assert study(results(function, trials, space=space, strategy=strategy)).importance == pytest.approx(
        shares, abs=0.08
    )


def test_importance_with_interactions():
    shares = {"a": 0.448, "b": 0.356, "c": 0.196, "d": 0}
    assert study(results(ishigami, 400, strategy="sobol")).importance == pytest.approx(shares, abs=0.06)


@pytest.mark.parametrize(("strategy", "trials"), [("random", 15), ("random", 100), ("bayes", 30)])
def test_on_pure_noise_it_names_nothing(strategy, trials):
    rng = random.Random(0)
    texts = [said(lambda p: rng.gauss(0, 1), trials=trials, strategy=strategy, seed=seed) for seed in range(40)]
    assert sum(any(word in text for word in ("mattered", "crowd", "improving")) for text in texts) <= 2


def test_an_optimum_inside_the_range_gets_no_advice_on_bounds():
    text = said(bowl)
    assert "mattered most for loss: a (" in text and "crowd" not in text and "flattened" in text


@pytest.mark.parametrize(
    ("spec", "sign", "line"),
    [
        ({"type": "loguniform", "low": 1e-4, "high": 1e-2}, -1, "a: {type: loguniform, low: 0.0001, high: 0.1}"),
        ({"type": "int", "low": 2, "high": 12}, -1, "a: {type: int, low: 2, high: 22}"),
        ({"type": "uniform", "low": 2, "high": 3}, 1, "a: {type: uniform, low: 1.0, high: 3.0}"),
        ([16, 32, 64], -1, "a: [16, 32, 64, 128]"),
    ],
)
def test_best_values_that_crowd_a_bound(spec, sign, line):
    text = said(lambda p: sign * math.log(p["a"]) + (p["b"] - 0.5) ** 2, space={"a": spec, "b": UNIT}, trials=40)
    assert f"bound. Write:\n{line}" in text


def test_a_uniform_range_over_decades():
    space = {"a": {"type": "uniform", "low": 1e-5, "high": 1}, "b": UNIT}
    text = said(lambda p: (math.log10(p["a"]) + 3) ** 2 + p["b"], space=space, strategy="random")
    assert "Write:\na: {type: loguniform, low: 1e-05, high: 1.0}" in text


def test_a_search_that_was_still_improving():
    space = {"a": list(range(100))}
    assert "still improving" in said(
        lambda p: -p["a"], space=space, trials=40, strategy={"name": "grid", "order": "lexicographic"}
    )


def test_failures_that_cluster_and_failures_that_do_not():
    assert "Failures cluster where c >= 0.7" in said(lambda p: None if p["c"] > 0.7 else bowl(p), strategy="sobol")
    rng = random.Random(0)
    assert "cluster" not in said(lambda p: None if rng.random() < 0.3 else bowl(p), strategy="sobol")


def test_the_gain_over_the_start_point(project):
    project.tune("def f(x): return x", space={"x": [4, 3, 2]}, start={"x": 4})
    for output in (project.last.stdout, project.cli("show", "results.json").stdout):
        assert "Gain over the start point: loss went from 4 to 2 (-50.0%)" in output
