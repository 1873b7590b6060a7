"""The `compare` command."""

import math
from pathlib import Path
from typing import Any

from hptune.cli.progress import ProgressWatcher
from hptune.cli.tables import print_table
from hptune.cli.terminal import err, out
from hptune.cli.views import shown
from hptune.errors import InputError, missing_extra
from hptune.experiment.loading import load_experiment
from hptune.experiment.model import Experiment
from hptune.experiment.reading import resolve
from hptune.results.files import Files
from hptune.results.log import Log
from hptune.search.comparison import Comparison
from hptune.search.opening import Options
from hptune.search.schedule import most_trials
from hptune.search.session import run_experiment
from hptune.values import brief, count, duration

MEDIAN, UNLUCKY = 0.5, 0.9


def _strategy(label: str) -> Any:
    """`grid:order=lexicographic` as a mapping. A bare name keeps the options that the file gives it."""
    name = ":".join(part for part in label.split(":") if "=" not in part)
    options = {key: resolve(value) for key, _, value in (part.partition("=") for part in label.split(":")) if value}
    return {"name": name, **options} if options else name


def print_comparison(
    file: Path,
    overrides: dict[str, Any],
    output: Path | None,
    labels: str,
    seeds: int,
    options: Options,
    quiet: bool,
) -> None:
    variants = {
        label: load_experiment(file, overrides | {"strategy": _strategy(label)})
        for label in map(str.strip, labels.split(","))
    }
    base = load_experiment(file, overrides)
    if base.goal.tradeoff:
        raise base.locate(InputError("compare needs one metric, not a trade-off. Keep one", "minimize"))
    if not (trials := base.budget.trials):
        raise InputError("compare needs a count of trials for each run. Add --budget 60")
    if base.early_stopping:
        err("Every trial runs to its end: an evaluation that one run had stopped early could not serve the others.")
    for experiment in (base, *variants.values()):
        experiment.early_stopping = None
    base.output = str(output or shown(Files(base.output).sibling(".compare.json")))
    watcher, plans = ProgressWatcher(quiet), list[Comparison]()

    def plan(experiment: Experiment, log: Log) -> Comparison:
        err(_cost(variants, seeds, trials, log))
        plans.append(Comparison(variants, seeds, trials, log))
        return plans[0]

    try:
        ending = run_experiment(base, options, watcher, plan)
    finally:
        watcher.close()
    ending.raise_problem()
    _print_figures(plans[0], base, seeds)
    try:
        from hptune.report.page import write_comparison
    except ModuleNotFoundError:
        return err(f"No plot was drawn. {missing_extra('report')}")
    curves = {label: [plans[0].quantile(label, share) for share in (MEDIAN, UNLUCKY)] for label in variants}
    err(f"The plot is {shown(write_comparison(ending.results, curves, seeds))}")


def _cost(variants: dict[str, Experiment], seeds: int, trials: int, log: Log) -> str:
    asked = len(variants) * seeds * trials
    most = min(asked, most_trials(next(iter(variants.values()))) or asked)
    line = f"{count(len(variants) * seeds, 'run')} of {count(trials, 'trial')} cost {count(most, 'evaluation')} at most"
    if not (times := [trial.seconds for trial in log.trials.values()]):
        return f"{line}. They are stored in {log.files.name}, so this can be stopped and resumed."
    rest = max(0, most - len(times)) * sum(times) / len(times)
    return f"{line}. {len(times):,} are stored; the rest would take {duration(rest)} on one worker."


def _print_figures(comparison: Comparison, experiment: Experiment, seeds: int) -> None:
    goal = experiment.goal
    budgets = sorted({math.ceil(comparison.trials * share) for share in (0.1, 0.25, 0.5, 1)})
    for title, share in ("Median", MEDIAN), ("10th percentile (9 runs in 10 did at least as well)", UNLUCKY):
        out(f"{title}, of the best {goal.metrics[0]} so far over {count(seeds, 'seed')}:\n")
        rows = [["strategy", *(count(budget, "trial") for budget in budgets)]]
        for label in comparison.losses:
            losses = [float(comparison.quantile(label, share)[budget - 1]) for budget in budgets]
            rows.append([label, *(brief(goal.loss(loss), 5) if loss < math.inf else "-" for loss in losses)])
        print_table(rows)
        out()
