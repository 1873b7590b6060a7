"""Checks of a run's keys against each other."""

from hptune.experiment.command_checks import check_command
from hptune.experiment.metrics import metric_problems
from hptune.experiment.model import Experiment
from hptune.experiment.space_checks import Problems, examples
from hptune.experiment.yaml_reader import Place
from hptune.space.expressions import Expression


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
        yield from check_command(experiment, names, examples(experiment.search_space) if sound else [])
    yield from metric_problems(experiment, names)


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
            e.gpus and isinstance(e.cluster, str),
            "on a Dask cluster, each worker's own environment picks its GPU. Remove gpus",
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
