import json
import random
from itertools import product

import pytest

from hptune.experiment.loading import load_experiment
from hptune.space.combinations import count_combinations, lexicographic, shuffled
from hptune.space.expressions import Expression
from tests.support import UNIT


def random_space(rng):
    space, rules = {}, []
    for name in "abcdef"[: rng.randint(2, 6)]:
        parents = rng.sample(list(space), min(len(space), rng.choice([0, 0, 1, 2])))
        when = {p: rng.sample(space[p]["values"], rng.randint(1, len(space[p]["values"]))) for p in parents}
        space[name] = {"type": "choice", "values": list(range(rng.randint(1, 4))), "when": when}
    for _ in range(rng.randint(0, 2)):
        rules.append((*rng.sample(list(space), 2), rng.randint(0, 4)))
    return space, rules


def brute_force(space, rules):
    points = set()
    for values in product(*(spec["values"] for spec in space.values())):
        params = {}
        for (name, spec), value in zip(space.items(), values, strict=True):
            if all(params.get(parent) in allowed for parent, allowed in spec["when"].items()):
                params[name] = value
        if all(params[a] + params[b] <= most for a, b, most in rules if a in params and b in params):
            points.add(frozenset(params.items()))
    return points


@pytest.mark.parametrize("seed", range(60))
def test_counting_and_both_orders_agree_with_brute_force(seed):
    rng = random.Random(seed)
    specs, rules = random_space(rng)
    expected = brute_force(specs, rules)
    written = dict(rng.sample(list(specs.items()), len(specs)))
    constraints = [f"{a} + {b} <= {most}" for a, b, most in rules]
    space = load_experiment({"space": written, "constraints": constraints}, purpose="count").search_space
    assert count_combinations(space) == (len(expected), True)
    for points in (list(lexicographic(space)), list(filter(space.allows, shuffled(space, seed)))):
        assert len(points) == len(expected)
        assert {frozenset(params.items()) for params in points} == expected


def grid_size(project, space, **keys):
    project.write("experiment.yaml", json.dumps({"space": space, **keys}))
    return json.loads(project.cli("grid-size", "experiment.yaml", "--json").stdout)


def test_a_conditional_parameter_is_not_multiplied_into_the_grid(project):
    momentum = {"type": "choice", "values": [0, 0.5, 0.9], "when": {"optimizer": "sgd"}}
    assert grid_size(project, {"momentum": momentum, "optimizer": ["sgd", "adam"]})["combinations"] == 4


def test_only_tied_parameters_are_enumerated(project):
    space = {f"p{i}": list(range(10)) for i in range(15)}
    answer = grid_size(project, space, constraints=["p0 < p1"], objective="not_importable.f")
    assert (answer["combinations"], answer["exact"]) == (45 * 10**13, True)


def test_past_the_limit_it_says_that_it_estimates(project):
    wide = {"type": "int", "low": 1, "high": 10_000}
    answer = grid_size(project, {"a": wide, "b": wide}, constraints=["a < b"])
    assert not answer["exact"] and answer["combinations"] == pytest.approx(5e7, rel=0.02)
    assert "estimate" in project.cli("grid-size", "experiment.yaml").stdout


def test_a_continuous_space_has_no_count_until_the_grid_has_points(project):
    assert grid_size(project, {"x": UNIT})["combinations"] is None
    assert grid_size(project, {"x": UNIT}, strategy={"name": "grid", "points": 7})["combinations"] == 7


def test_a_log_gives_the_time_that_the_grid_would_take(project):
    project.tune("def f(x): return x", space={"x": list(range(50))})
    assert "the grid would take" in project.cli("grid-size", "experiment.yaml").stdout


@pytest.mark.parametrize("order", ["shuffled", "lexicographic"])
def test_a_grid_of_a_thousand_million_million_starts(project, order):
    space = {f"p{i}": list(range(10)) for i in range(15)}
    strategy = {"name": "grid", "order": order}
    trials = project.tune("def f(params): return 1", space=space, strategy=strategy, budget=30, constraints="p0 > 4")
    assert (len({trial["params"]["p1"] for trial in trials}) > 5) == (order == "shuffled")
    assert all(trial["params"]["p0"] > 4 for trial in trials)


@pytest.mark.parametrize(
    ("text", "values", "holds"),
    [
        ("lambda * model.depth <= 6", {"lambda": 2, "model.depth": 3}, True),
        ("batch-size < 64", {"batch-size": 64}, False),
        ("`val/loss` < 1", {"val/loss": 0.5}, True),
        ("a + b <= 0.3", {"a": 0.1, "b": 0.2}, True),
        ("kind != 'a' or max(a, 1e3) > 2", {"kind": "a", "a": 0}, True),
        ("kind in ['x', 'y'] and amp == true", {"kind": "x", "amp": True}, True),
        ("a / b < 1", {"a": 1, "b": 0}, False),
        ("a ** a ** a > 1", {"a": 9999}, False),
    ],
)
def test_expressions(text, values, holds):
    assert Expression(text, values).holds(values) is holds


@pytest.mark.parametrize(
    "text", ["__import__('os').getpid() > 0", "[x for x in a] == 1", "a ^ 2 < 3", "a * 2", "a = 1"]
)
def test_an_expression_is_a_condition_and_nothing_more(text):
    with pytest.raises(ValueError):
        Expression(text, ["a"])
