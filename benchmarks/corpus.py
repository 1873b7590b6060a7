"""The problems that the constants are fitted on, and searches on them in this process."""

from functools import cache

import numpy as np

from benchmarks import models, problems
from benchmarks.tables import search_space, table
from benchmarks.tuners import kept, run_optuna
from hptune.strategies.base import Allowance, Cost, History
from hptune.strategies.bayes.strategy import Bayes
from hptune.strategies.proposer import Proposer

# A choice among kinds of model that have a table on the same data.
AMONG = ("leafwise", "depthwise", "forest", "tree", "adam", "momentum", "nystroem", "sgd", "neighbours")
LEARNERS = {
    data: [kind for kind in AMONG if data in models.KINDS[kind][2]]
    for data in ("concrete", "college", "churn", "computers", "spam")
}
TRAINED = [*models.PROBLEMS, *(f"learners/{data}" for data in LEARNERS)]
# No surrogate's task is one of problems.SUITE. The published tables have no others.
SURROGATES = {
    "lcbench": ["126025", "146212", "167104", "167161", "167190", "168330", "168868", "189862"],
    "xgboost": ["14", "28", "54", "182", "307", "1475", "1497", "40984"],
    "rpart": ["12", "22", "60", "188", "1497", "40979"],
}
TIMED = [*TRAINED, *(f"{family}/{task}" for family, tasks in SURROGATES.items() for task in tasks)]
PROBLEMS = [*TIMED, *(name for name in problems.PROBLEMS if name.split("/")[0] in problems.TABLES)]


def family(problem):
    return problem.split("/")[0]


@cache
def specs(problem):
    kind, data = problem.split("/")
    if kind != "learners":
        return models.space(problem) if problem in TRAINED else problems.space(problem)
    branches = {
        f"{learner}.{name}": models.when(spec, learner=[learner])
        for learner in LEARNERS[data]
        for name, spec in models.KINDS[learner][1].items()
    }
    return {"learner": models.choice(*LEARNERS[data])} | branches


def evaluate(params, problem):
    """The loss and the seconds."""
    kind, data = problem.split("/")
    if kind == "learners":
        own = {name.split(".")[1]: value for name, value in params.items() if name != "learner"}
        return table(f"{params['learner']}/{data}")(own)
    if problem in TRAINED:
        return table(problem)(params)
    return problems.objective(params, problem), problems.seconds(params, problem) if problem in TIMED else 1.0


@cache
def space(problem):
    return search_space(specs(problem))


@cache
def mean_seconds(problem):
    points = space(problem).decode(np.random.default_rng(0).random((300, len(space(problem)))))
    return float(np.mean([evaluate(params, problem)[1] for params in points]))


def search(problem, seed, trials, budget=None, until=0):
    """The loss and the seconds of each trial of `bayes`, perhaps on a `budget` of seconds, `until` so few are left."""
    history, results, left = History(space(problem)), [], budget
    proposer = Proposer(Bayes(history.space, seed), history)
    while len(history) < trials and not (budget and left <= until):
        history.allowance = budget and Allowance(budget, left, shared=True)
        if (params := proposer.propose()) is None:
            break
        proposer.note(params)
        loss, seconds = evaluate(params, problem)
        results.append((loss, seconds))
        history.finish(row := history.add(params), [loss])
        if budget:
            history.costs[row], left = Cost(seconds, censored=False), left - seconds
    return np.array(results)


@kept
def tpe(problem, seed):
    """The same for 100 trials of Optuna's default."""
    results = []

    def loss(params):
        results.append(evaluate(params, problem))
        return results[-1][0]

    run_optuna("TPESampler", specs(problem), loss, 100, seed)
    return results
