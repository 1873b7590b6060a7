"""The `compare` command."""

import math
from pathlib import Path
from typing import Any

from hptune.cli.progress import ProgressDisplay
from hptune.cli.tables import print_table
from hptune.cli.terminal import err, out
from hptune.cli.views import shown
from hptune.errors import InputError, missing_extra
from hptune.experiment.loading import load_experiment
from hptune.experiment.model import Experiment
from hptune.experiment.yaml_reader import resolve
from hptune.report.verdict import verdict
from hptune.runner.run import run_experiment
from hptune.space.dimensions import Array
from hptune.storage.files import Files
from hptune.storage.log import Log
from hptune.storage.results import Results
from hptune.storage.trial import Goal
from hptune.study.comparison import Comparison
from hptune.study.resume import IfExists
from hptune.study.scheduler import most_trials
from hptune.values import brief, count, duration

QUANTILES = {"Median": 0.5, "10th percentile (9 runs in 10 did at least as well)": 0.9}  # of the losses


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
    if_exists: IfExists,
    quiet: bool,
) -> None:
    variants = {
        label: load_experiment(file, overrides | {"strategy": _strategy(label)})
        for label in map(str.strip, labels.split(","))
    }
    base = load_experiment(file, overrides)
    if base.goal.tradeoff:
        raise base.locate(InputError("compare needs one metric, not a trade-off. Keep one", "minimize"))
    if any(experiment.strategy.name == "pbt" for experiment in variants.values()):
        raise InputError("compare shares results by their values, and those of pbt depend on a schedule. Leave it out")
    if not (trials := base.budget.trials):
        raise InputError("compare needs a count of trials for each run. Add --budget 60")
    if base.early_stopping:
        err("Every trial runs to its end: an evaluation that one run had stopped early could not serve the others.")
    for experiment in (base, *variants.values()):
        experiment.early_stopping = None
    base.output = str(output or shown(Files(base.output).sibling(".compare.json")))
    listener, comparisons = ProgressDisplay(quiet), list[Comparison]()

    def make_comparison(experiment: Experiment, log: Log) -> Comparison:
        if not comparisons:
            err(_cost(variants, seeds, trials, log))
        comparisons.append(Comparison(variants, seeds, trials, log))
        return comparisons[-1]

    try:
        ending = run_experiment(base, if_exists, listener=listener, make_scheduler=make_comparison)
    finally:
        listener.close()
    ending.raise_problem()
    _print_outcome(comparisons[-1], ending.results, seeds)


def _cost(variants: dict[str, Experiment], seeds: int, trials: int, log: Log) -> str:
    asked = len(variants) * seeds * trials  # in whole trials, where there is a fidelity
    most = min(asked, most_trials(next(iter(variants.values()))) or asked)
    line = f"{count(len(variants) * seeds, 'run')} of {count(trials, 'trial')} cost {count(most, 'evaluation')} at most"
    if not (times := [trial.seconds for trial in log.trials.values()]):
        return f"{line}. They are stored in {log.files.name}, so this can be stopped and resumed."
    rest = max(0, most - len(times)) * sum(times) / len(times)
    return f"{line}. {len(times):,} are stored; the rest would take {duration(rest)} on one worker."


def _print_outcome(comparison: Comparison, results: Results, seeds: int) -> None:
    curves = {
        title: {label: comparison.quantile(label, share) for label in comparison.losses}
        for title, share in QUANTILES.items()
    }
    tables = {title: _table(losses, comparison.trials, results.goal) for title, losses in curves.items()}
    for title, rows in tables.items():
        out(f"{title}, of the best {results.goal.metrics[0]} so far over {count(seeds, 'seed')}:\n")
        print_table(rows)
        out()
    lines = verdict(comparison.losses)
    out("\n- ".join(lines))
    try:
        from hptune.report.page import write_comparison
    except ModuleNotFoundError:
        return err(f"No page was written. {missing_extra('report')}")
    err(f"The page is {shown(write_comparison(results, curves, tables=tables, verdict=lines, seeds=seeds))}")


def _table(curves: dict[str, Array], trials: int, goal: Goal) -> list[list[str]]:
    budgets = sorted({math.ceil(trials * share) for share in (0.1, 0.25, 0.5, 1)})
    rows = [["strategy", *(count(budget, "trial") for budget in budgets)]]
    for label, curve in curves.items():
        losses = [float(curve[budget - 1]) for budget in budgets]
        rows.append([label, *(brief(goal.loss(loss), 5) if loss < math.inf else "-" for loss in losses)])
    return rows
