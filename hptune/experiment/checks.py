"""Checks that span several keys of an experiment."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from hptune.errors import suggest
from hptune.experiment.delivery import check_command
from hptune.experiment.model import Experiment
from hptune.experiment.reading import Place
from hptune.space.combinations import count_combinations
from hptune.space.expressions import Expression
from hptune.space.space import Space, parents_first, wanted
from hptune.values import Params, spell

Problems = Iterator[tuple[Place, str]]

MAX_PARENT_VALUES = 100_000
DRAWS = 100_000  # random points among which one must keep the constraints


def check_space(experiment: Experiment, names: list[str], whole: bool) -> Problems:
    """`names` are all the parameters in the file; unless `whole`, some failed validation and are left out."""
    problems = [*_conditions(experiment, names), *_constraints(experiment, names)]
    yield from problems
    if problems or not whole:
        return
    if not names:
        yield ("space",), "there is no parameter. Add one, such as lr: {type: loguniform, low: 1e-4, high: 0.1}"
        return
    try:
        parents_first(experiment.space)
    except ValueError as error:
        yield ("space",), str(error)
        return
    yield from _constraint_types(experiment.search_space)
    for index, given in enumerate(experiment.start):
        try:
            if not experiment.search_space.allows(experiment.search_space.admit(given)):
                yield ("start", index), "this point breaks a constraint. Change one of the two"
        except ValueError as error:
            yield ("start", index), str(error)


def _conditions(experiment: Experiment, names: list[str]) -> Problems:
    for name, parameter in experiment.space.items():
        for parent, values in parameter.when.items():
            place = ("space", name, "when", parent)
            if parent not in names:
                yield place, f"'{parent}' is not a parameter. {suggest(parent, names)}"
            elif parent in experiment.space:
                dimension = experiment.space[parent].dimension()
                try:
                    wanted(dimension, values)
                except ValueError as error:
                    yield place, str(error)
                if dimension.discrete and not 0 < (dimension.size or 0) <= MAX_PARENT_VALUES:
                    yield place, f"a parent may have {MAX_PARENT_VALUES:,} values at most. Narrow it"


def _constraints(experiment: Experiment, names: list[str]) -> Problems:
    for index, text in enumerate(experiment.constraints):
        try:
            unknown = [name for name in Expression(text, names).names if name not in names]
        except ValueError as error:
            yield ("constraints", index), str(error)
            continue
        for name in unknown:
            mend = "Quote it if it is text; a metric's limit goes under require."
            yield ("constraints", index), f"'{name}' is not a parameter. {mend} {suggest(name, names)}"


def _draws(space: Space, number: int) -> Iterator[Params]:
    rng = np.random.default_rng(0)
    return chain.from_iterable(space.decode(rng.random((250, len(space)))) for _ in range(number // 250))


def _examples(space: Space) -> list[Params]:
    """Random points, and one more for each kind of value that a parameter has and they all missed."""
    points = list(_draws(space, 250))
    seen = {(name, type(value)) for params in points for name, value in params.items()}
    for name, dimension in space.dimensions.items():
        for value in {type(value): value for value in dimension.examples()}.values():
            if (name, type(value)) not in seen:
                points += space.decode(space.encode([space.admit({name: value})]))
    return list(filter(space.allows, points))


def _constraint_types(space: Space) -> Problems:
    points = list(_draws(space, 250)) if space.constraints else []
    for index, rule in enumerate(space.constraints):
        for params in points:
            try:
                if all(name in params for name in rule.names):
                    rule.holds(params, strict=True)
            except ValueError as error:
                values = ", ".join(f"{name}={spell(params[name])}" for name in rule.names)
                mend = "Guard that case, as in: depth is None or depth <= 10"
                yield ("constraints", index), f"cannot be evaluated for {values} ({error}).\n  {mend}"
                break


def check_room(experiment: Experiment) -> Problems:
    """For a space without other problems: whether a run can find its points."""
    space = experiment.search_space
    if experiment.strategy.name == "grid":
        for name, dimension in space.dimensions.items():
            if dimension.size is None:
                mend = "Add points: 5 here, or write strategy: {name: grid, points: 5}"
                yield ("space", name), f"grid needs a finite list of values. {mend}"
    none_drawn = space.constraints and not any(map(space.allows, _draws(space, DRAWS)))
    if none_drawn and not (space.finite and count_combinations(space)[0]):
        mend = "Loosen them, or compute the dependent value in the objective"
        yield ("constraints",), f"no point that keeps them was found among {DRAWS:,} random ones. {mend}"


def check_run(experiment: Experiment, given: set[str], broken: set[str], names: list[str], sound: bool) -> Problems:
    """What a run needs beyond the space, which may not be `sound`. Of the keys `given`, those `broken` are invalid."""
    if ("objective" in given) == ("command" in given):
        yield (
            ("command",) if "command" in given else (),
            "give exactly one of objective: train.evaluate and command",
        )
    if not experiment.goal.metrics and not given & {"minimize", "maximize", "direction"}:
        yield (), "say what is better: write minimize: <a loss's name> or maximize: <a score's name>"
    if "budget" not in given and experiment.strategy.name != "grid" and "strategy" not in broken:
        yield (), "the budget is missing. Write budget: 60 for 60 trials, or budget: {time: 2h}"
    if len(set(experiment.goal.metrics)) < len(experiment.goal.metrics):
        yield ("maximize" if experiment.maximize else "minimize",), "a metric is named twice. Keep one"
    for name in experiment.args.keys() & set(names):
        yield ("args", name), "this is also a parameter. Keep one of the two"
    for index, text in enumerate(experiment.require):
        try:
            Expression(text, experiment.goal.metrics)
        except ValueError as error:
            yield ("require", index), str(error)
    yield from ((place, message) for place, clash, message in _clashes(experiment, given, broken) if clash)
    if experiment.command:
        yield from check_command(experiment, names, _examples(experiment.search_space) if sound else [])


def _clashes(experiment: Experiment, given: set[str], broken: set[str]) -> list[tuple[Place, object, str]]:
    e, stopping, tradeoff = experiment, experiment.early_stopping, experiment.goal.tradeoff
    return [
        (("setup",), e.setup and e.command, "setup serves a Python objective, not a command. Remove it"),
        (("config",), e.config and "command" not in given, "serves a command, not a Python objective. Remove it"),
        (("metrics",), e.metrics and "command" not in given, "serves a command; a function returns its own. Remove it"),
        (
            ("budget", "cost"),
            e.budget.cost and "cost" not in given,
            "needs the metric that it limits. Add a line such as cost: dollars",
        ),
        (
            ("cost",),
            e.cost and not e.budget.cost and "budget" not in broken,
            "needs a limit. Write one such as budget: {cost: 50}",
        ),
        (
            ("learn_from",),
            e.learn_from and e.strategy.name != "bayes",
            f"earlier trials guide only bayes, not {e.strategy.name}. Remove this or strategy",
        ),
        (
            ("gpus",),
            e.gpus and e.cluster,
            "on a cluster, each Dask worker's own environment picks its GPU. Remove gpus",
        ),
        (("early_stopping",), stopping and e.repeats != 1, "cannot be used with repeats. Remove one of the two"),
        (
            ("early_stopping",),
            stopping and tradeoff,
            "needs one metric, not a trade-off. Move the others to require",
        ),
        (
            ("early_stopping", "min_steps"),
            stopping and stopping.min_steps > stopping.max_steps,
            "is above max_steps. Lower it",
        ),
        (
            ("reproducible",),
            e.reproducible and e.cluster and not e.workers,
            "on a cluster it needs workers. Add that",
        ),
        (("score",), tradeoff and e.score == "best", "a trade-off has no one best step. Write score: last"),
        (("repeats",), tradeoff and e.repeats == "auto", "auto needs one metric, not a trade-off. Write a count"),
        (
            ("budget", "target"),
            tradeoff and e.budget.target is not None,
            "a trade-off has no one value to reach. Use trials or time",
        ),
        (
            ("strategy",),
            tradeoff and e.strategy.name in ("coordinate", "cmaes"),
            f"{e.strategy.name} follows one metric and cannot search a trade-off. Use bayes or genetic",
        ),
    ]
