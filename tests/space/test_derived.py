"""Derived parameters, and the special values of `also`."""

from collections import Counter

import numpy as np
import pytest

from hptune.experiment.loading import load_experiment
from hptune.space.combinations import count_combinations, lexicographic, shuffled
from tests.support import UNIT, simulate

STRATEGIES = ["bayes", "random", "sobol", "genetic", "cmaes", "coordinate", {"name": "grid", "points": 3}]


def derived(value, **keys):
    return {"type": "derived", "value": value, **keys}


def space_of(space, **keys):
    return load_experiment({"space": space, **keys}, purpose="count").search_space


@pytest.mark.parametrize("strategy", STRATEGIES, ids=str)
def test_every_strategy_derives_and_keeps_to_special_values(strategy):
    space = {
        "sizes": derived("[width, head]"),
        "head": derived("width // parts"),
        "width": {"type": "int", "low": 8, "high": 64, "step": 8},
        "decay": {"type": "loguniform", "low": 1e-6, "high": 0.1, "also": [0, None]},
        "x": UNIT,
        "inverse": derived("1 / x"),  # undefined at a bound, which only a grid is sure to meet
    }
    keys = {"args": {"parts": 2}, "constraints": ["head != 12"], "start": [{"width": 16, "decay": 0, "x": 1}]}
    keys["constraints"] += ["x > 0"] if isinstance(strategy, dict) else []
    trials = simulate(lambda p: p["head"] + p["x"], 25, resume_at=15, space=space, strategy=strategy, **keys)
    assert trials[0].params == {"width": 16, "decay": 0, "x": 1, "head": 8, "sizes": [16, 8], "inverse": 1}
    assert len({repr(trial.params) for trial in trials}) == 25
    for p in (trial.params for trial in trials):
        assert p["sizes"] == [p["width"], p["head"]] and p["head"] == p["width"] // 2 != 12
        assert p["inverse"] == 1 / p["x"] and (p["decay"] in (0, None) or 1e-6 <= p["decay"] <= 0.1)


def test_a_grid_with_formulas_is_counted_exactly():
    space = space_of(
        {
            "kind": ["a", "b"],
            "n": {"type": "int", "low": 0, "high": 3, "when": {"kind": "a"}},
            "m": {"type": "int", "low": 1, "high": 2, "also": [2, 9], "when": {"kind": "b"}},
            "size": derived("2 ** n if kind == 'a' else m"),
            "twice": derived("2 * n"),
            "tag": derived("'b!'", when={"kind": "b"}),
        },
        constraints=["size <= 4"],
    )
    expected = [{"kind": "a", "n": n, "size": 2**n, "twice": 2 * n} for n in range(3)]
    expected += [{"kind": "b", "m": m, "size": m, "tag": "b!"} for m in (1, 2)]
    assert repr(list(lexicographic(space))) == repr(expected) and count_combinations(space) == (5, True)
    assert sorted(map(repr, filter(space.allows, shuffled(space, 0)))) == sorted(map(repr, expected))
    assert all(space.is_whole(params) and space.contains(params) for params in expected)


def test_a_trial_of_another_formula_lies_outside():
    space = space_of({"width": [8, 16], "head": derived("width // 4")})
    assert space.contains({"width": 8, "head": 2}) and not space.contains({"width": 8, "head": 4})
    assert not space.contains({"head": 2}) and not space.is_whole({"width": 8})


def test_a_parameter_that_feeds_a_formula_need_not_reach_the_objective(project):
    space = {"gap": {"type": "loguniform", "low": 1e-4, "high": 0.1}, "gamma": derived("1 - gap")}
    for keys in ({}, {"command": "echo {gamma}", "output": "command.json"}):
        project.experiment("def f(gamma): return gamma", space=space, **keys)
        project.run()
    assert all(trial["value"] == trial["params"]["gamma"] == 1 - trial["params"]["gap"] for trial in project.trials)


@pytest.mark.parametrize(
    ("spec", "share"),
    [
        ({"type": "loguniform", "low": 1e-6, "high": 0.1, "also": [0]}, 1 / 10),
        ({"type": "uniform", "low": 0.5, "high": 1, "also": [None, 0, "auto", -1, 7]}, 1 / 14),
        ({"type": "int", "low": 2, "high": 4, "also": [-1, None]}, 1 / 5),
        ({"type": "uniform", "low": 1, "high": 2, "points": 3, "also": [True]}, 1 / 4),
    ],
)
def test_special_values_get_their_share_and_survive_the_unit_interval(spec, share):
    space, points = space_of({"x": spec}), np.linspace(0, 1, 7001)[:, None]
    rows = space.decode(points)
    drawn = Counter(repr(row["x"]) for row in rows)
    assert [drawn[repr(value)] / len(rows) for value in spec["also"]] == pytest.approx(
        [share] * len(spec["also"]), 0.01
    )
    assert repr(space.decode(space.encode(rows))) == repr(rows) and all(map(space.contains, rows))
    assert space.snap(points) == pytest.approx(space.encode(rows), abs=1e-8)
    for end in ("low", "high"):
        assert space.decode(space.encode([{"x": spec[end]}])) == [{"x": spec[end]}]


def test_a_special_value_can_be_a_condition():
    decay = {"type": "loguniform", "low": 1e-6, "high": 0.1, "also": [0]}
    space = space_of({"decay": decay, "dropout": UNIT | {"when": {"decay": 0}}})
    points = space.snap(np.random.default_rng(0).random((200, 2)))
    rows = space.decode(points)
    assert [row["decay"] == 0 for row in rows] == ["dropout" in row for row in rows] == list(~np.isnan(points[:, 1]))


@pytest.mark.parametrize("special", [0, None])
def test_bayes_finds_a_special_value_that_is_best(special):
    space = {"decay": {"type": "loguniform", "low": 1e-6, "high": 0.1, "also": [special]}, "x": UNIT}
    trials = simulate(lambda p: (p["decay"] != special) + (p["x"] - 0.3) ** 2, 25, space=space)
    assert min(trial.value for trial in trials) < 0.01
