"""On models that really train: how many times longer Optuna's default needs for the result that hptune has.

hptune gets a quarter of Optuna's trials, or a tenth of the processor time that those trained for.
docs/benchmarks.md describes the jobs and the figures.
"""

import argparse
import itertools
import json
import time

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import workloads
from benchmarks.tuners import in_parallel, kept, optuna_study, suggest
from benchmarks.workloads import EPOCHS, FOLDS, SPACES
from hptune.experiment.loading import load_experiment
from hptune.objectives.curve import Curve, Step
from hptune.objectives.messages import Outcome
from hptune.storage.log import Earlier
from hptune.study.study import Study

# The models of each job, and the further keys of its experiment.
JOBS = {
    "trials": (["trees", "network"], {}),
    "earlier": (["trees", "network"], {}),
    "time": (["trees", "network"], {}),
    "short": (["trees", "network"], {}),
    "epochs": (["network"], {"early_stopping": {"max_steps": EPOCHS}}),
    "folds": (["trees"], {"early_stopping": {"max_steps": FOLDS}, "score": "mean"}),
}
OPTUNA_SEEDS = 4
BY_TRIALS = ("trials", "earlier")
SHARES = np.linspace(0.005, 1, 200)  # of Optuna's budget


def trained_steps(job, params, problem):
    """Yields each step's loss and processor seconds. Validation before the last epoch is free."""
    began = time.process_time()
    if job == "epochs":
        for epoch, network in enumerate(workloads.network_epochs(params, problem.split("/")[1], EPOCHS), 1):
            trained, loss = time.process_time(), network.loss()
            yield loss, (trained if epoch < EPOCHS else time.process_time()) - began
            began = time.process_time()
        return
    for loss in workloads.folds(params, problem) if job == "folds" else [workloads.holdout(params, problem)]:
        yield loss, time.process_time() - began
        began = time.process_time()


def prepare(problem):
    """Imports and data are no part of a trial's time."""
    import lightgbm  # noqa: F401

    workloads.table(problem.split("/")[1])
    threadpool_limits(1)
    np.seterr(all="ignore")


def optuna_trials(job, model, table, seed):
    """Rows of a trial's seconds, its loss and its parameters' values."""
    prepare(problem := f"{model}/{table}")
    rows = []

    def objective(trial):
        losses, seconds = zip(*trained_steps(job, params := suggest(trial, SPACES[model]), problem), strict=True)
        rows.append([sum(seconds), np.mean(losses) if job == "folds" else losses[-1], *params.values()])
        return rows[-1][1]

    optuna_study(seed).optimize(objective, 50 if job == "folds" else 100)
    return rows


def reference(job, problem, seed):
    """All jobs that train one model on one split have the same losses."""
    return kept(optuna_trials)("folds" if job == "folds" else "time", *problem.split("/"), seed)


def earlier_searches(problem):
    """One of Optuna's searches of each other table in the same set."""
    model, table = problem.split("/")
    for other in workloads.FITTING if table in workloads.FITTING else workloads.UNSEEN:
        if other != table:
            rows = sorted(reference("time", f"{model}/{other}", 0).tolist(), key=lambda row: row[1])
            params = [dict(zip(SPACES[model], row[2:], strict=True)) for row in rows]
            yield Earlier(other, params, [row[1] for row in rows])


def our_trials(job, problem, seed, budget, keys, steps=trained_steps):
    """Rows of a trial's seconds and its loss, which is infinite unless it ranks."""
    prepare(problem)
    space = SPACES[problem.split("/")[0]]
    if job == "short":
        space = space | {"size": {"type": "fidelity", "low": 1, "high": EPOCHS}}
    limit = {"budget": round(budget)} if job in BY_TRIALS else {"cost": "cpu", "budget": {"cost": budget}}
    experiment = {"space": space, "minimize": "loss", "seed": seed} | limit | JOBS[job][1] | keys
    study, rows = Study(load_experiment(experiment, purpose="ask")), []
    study.log.state.earlier = list(earlier_searches(problem)) if job == "earlier" else []
    while task := study.ask():
        curve, spent, status = Curve(study.job.goal), 0.0, "ok"
        for loss, seconds in steps(job, task.params, problem):
            spent += seconds
            curve.add(Step({"loss": loss, "cpu": spent}, spent))
            if task.rule and task.rule.stops(curve):
                status = "stopped"
                break
        trial = study.tell(Outcome(task.number, status, spent, scores=curve.scores(), curve=curve.values))
        rows.append([spent, trial.value if trial.ranks else np.inf])
    return np.array(rows)


def spending(job, rows):
    return np.arange(1, len(rows) + 1) if job in BY_TRIALS else rows[:, 0].cumsum()


def budget_of(job, optuna):
    return float(np.mean([spending(job, rows)[-1] for rows in optuna]))


def log_regrets(job, runs, optuna):
    """Runs by SHARES. Regret is 1 at the mean best of ten random trials, and 0.1 at the best that Optuna found."""
    losses = np.array([rows[:, 1] for rows in optuna])
    best, random = losses.min(), losses[:, :10].min(axis=1).mean()
    ended = [np.searchsorted(spending(job, rows), SHARES * budget_of(job, optuna) + 1e-9) for rows in runs]
    so_far = [np.minimum.accumulate([np.inf, *rows[:, 1]])[count] for rows, count in zip(runs, ended, strict=True)]
    return np.log(np.clip(0.1 + 0.9 * (np.array(so_far) - best) / (random - best), 0.02, 4))


def race(job, tables, seeds, optuna_seeds, keys, share=None, search=our_trials, models=None):
    """Prints the regret and the speed-up by model, with a 90% interval over the seeds for all together."""
    share, models = share or (0.25 if job in BY_TRIALS else 0.1), models or JOBS[job][0]
    problems = [f"{model}/{table}" for model in models for table in tables]
    in_parallel(reference, *zip(*itertools.product([job], problems, range(optuna_seeds)), strict=True))
    optuna = {problem: [reference(job, problem, seed) for seed in range(optuna_seeds)] for problem in problems}
    calls = [
        (job, each, seed, share * budget_of(job, optuna[each]), keys) for each in problems for seed in range(seeds)
    ]
    found = iter(in_parallel(search, *zip(*calls, strict=True)))
    runs = {problem: list(itertools.islice(found, seeds)) for problem in problems}
    ours = np.array([log_regrets(job, runs[each], optuna[each])[:, np.abs(SHARES - share).argmin()] for each in runs])
    theirs = np.array([log_regrets(job, optuna[each], optuna[each]).mean(axis=0) for each in runs])

    def speedup(regret, rows=slice(None)):
        level = theirs[rows].mean(axis=0) <= regret
        return f"{SHARES[level.argmax()] / share:.1f}x" if level.any() else f"over {1 / share:.1f}x"

    groups = {model: [each.startswith(model) for each in problems] for model in models}
    cells = [f"{name} {np.exp(ours[r].mean()):.3f}, {speedup(ours[r].mean(), r)};" for name, r in groups.items()]
    margin = 1.645 * np.sqrt(ours.var(axis=1, ddof=1).mean() / ours.size)
    overall = f"all {np.exp(ours.mean()):.3f}, {speedup(ours.mean())}"
    print(f"{job:8}", *cells, overall, f"({speedup(ours.mean() + margin)} to {speedup(ours.mean() - margin)})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--fitting", action="store_true", help="race on the tables that constants are chosen on")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--optuna-seeds", type=int, default=OPTUNA_SEEDS)
    parser.add_argument("--share", type=float, help="of Optuna's trials or time")
    parser.add_argument("--with", dest="keys", type=json.loads, default={}, help="further keys of the experiment")
    options = parser.parse_args()
    print("The regret, and the speed-up over Optuna's default")
    for name in options.jobs:
        chosen = workloads.FITTING if options.fitting else workloads.UNSEEN
        race(name, chosen, options.seeds, options.optuna_seeds, options.keys, options.share)
