"""What `grid-size` and `check` say about an experiment before it runs."""

import json
import shlex
from contextlib import redirect_stdout, suppress
from decimal import Decimal
from sys import stderr

from hptune.cli.terminal import out
from hptune.errors import InputError
from hptune.experiment.model import Budget, Experiment
from hptune.space.combinations import MAX_ENUMERATED, SAMPLES, count_combinations
from hptune.storage.results import Results
from hptune.study.forecast import seconds_a_trial
from hptune.values import count, duration, spell

POINTS_SHOWN = 3


def print_grid_size(experiment: Experiment, as_json: bool) -> None:
    space = experiment.search_space
    total, exact = count_combinations(space) if space.finite else (None, True)
    sizes = {name: space.dimensions[name].size for name in experiment.space if name in space.dimensions}
    each = _seconds_a_trial(experiment)
    trials = total and total * (experiment.repeats if isinstance(experiment.repeats, int) else 1)
    seconds = trials * each / (experiment.workers or 1) if trials and each and trials < 1e100 else None
    if as_json:
        return out(json.dumps({"combinations": total, "exact": exact, "parameters": sizes, "seconds": seconds}))
    width = max(map(len, sizes))
    for name, size in sizes.items():
        when = " and ".join(f"{p} is {spell(values)}" for p, values in experiment.space[name].when.items())
        out(f"{name:{width}}  {size or 'continuous':>6}" + (f"  when {when}" if when else ""))
    if total is None:
        out("\nThere is no end of combinations. To make a grid, add points: 5 to each continuous parameter.")
    elif exact:
        out(f"\n{total} combination{'' if total == 1 else 's'}")
    else:
        out(f"\nAbout {Decimal(total):.3g} combinations: an estimate from {SAMPLES:,} random ones,")
        out(f"since the constraints tie more than {MAX_ENUMERATED:,} together.")
    if seconds and each:
        out(f"At {duration(each)} a trial, going by {experiment.output}, the grid would take {duration(seconds)}.")


def _seconds_a_trial(experiment: Experiment) -> float | None:
    with suppress(InputError):  # there is no log to learn from
        results = Results.read(experiment.output)
        same = all(results.experiment.get(key) == getattr(experiment, key) for key in ("objective", "command"))
        return seconds_a_trial(experiment.search_space, results.trials) if same else None
    return None


def print_check(experiment: Experiment) -> None:
    from hptune.inputs.observation import Observer
    from hptune.objectives.evaluator import load_objective
    from hptune.objectives.invocation import Invocation
    from hptune.runner.executors import check_cluster
    from hptune.study.study import Study
    from hptune.study.warm_start import learn

    try:
        with redirect_stdout(stderr):
            study = Study(experiment.model_copy(update={"repeats": 1, "reproducible": False, "budget": Budget()}))
            if experiment.objective or experiment.command:
                load_objective(study.job, Observer("", ""))
            script = check_cluster(experiment)
            learn(study.log, experiment, None)
            first = [task for _ in range(POINTS_SHOWN) if (task := study.ask())]
    except InputError as error:
        raise experiment.locate(error) from None
    parameters = count(len(experiment.space), "parameter")
    out(f"The experiment is valid: {experiment.goal} over {parameters} with {experiment.strategy.name}.\nFirst points:")
    for trial in first:
        out("  " + ", ".join(f"{name}={spell(value)}" for name, value in trial.params.items()))
        if experiment.command:
            folder = study.job.folder(trial.number)
            invocation = Invocation(experiment.command, experiment.args, experiment.config, experiment.optional)
            words = invocation.arguments(trial.params, trial.number, trial.seed, folder)
            out(f"    $ {shlex.join(words)}")
    if not experiment.objective and not experiment.command:
        out("It has no objective or command, so it serves hptune ask and tell, and not hptune run.")
    if script:
        out(f"Each job runs:\n{script}")
