"""The commands for trials that hptune does not run: `ask`, `tell`, `add` and `discard`."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from hptune.cli.options import EXPERIMENT, LOG, AsJson, ExperimentFile, Restart, Resume, Retune
from hptune.cli.terminal import err, out
from hptune.errors import InputError
from hptune.values import count, identity, spell

if TYPE_CHECKING:
    from hptune.study.manual import ManualStudy

commands = Typer()


@commands.command(epilog="Example: hptune ask experiment.yaml --json")
def ask(
    experiment: ExperimentFile = EXPERIMENT,
    as_json: AsJson = False,
    restart: Restart = False,
    retune: Retune = False,
    resume: Resume = False,
) -> None:
    """Start a trial that you evaluate yourself, and print its values. It stays open until you tell its result."""
    from hptune.study.manual import ManualStudy

    study = ManualStudy(experiment, restart=restart, retune=retune, resume=resume)
    trial, results = study.ask(), study.results
    seed = {"seed": trial.seed} if results.settings.repeats != 1 else {}
    if as_json:
        return out(json.dumps({"number": trial.number, "params": trial.params, **seed}))
    out(f"Trial {trial.number}" + (f", with the seed {trial.seed}:" if seed else ":"))
    for name, value in trial.params.items():
        out(f"  {name}: {spell(value)}")
    file = [str(experiment)] if experiment != EXPERIMENT else []
    metrics = [f"{name}=NUMBER" for name in results.goal.metrics]
    err(f"Give its result with: {shlex.join(['hptune', 'tell', *file, str(trial.number), *metrics])}")


@commands.command(epilog="Example: hptune tell 3 loss=0.31 size=12", context_settings={"ignore_unknown_options": True})
def tell(
    words: Annotated[
        list[str], Argument(metavar="[FILE] NUMBER NAME=VALUE...", help="FILE is the experiment or its log.")
    ],
    failed: Annotated[bool, Option("--failed", help="The trial has no result.")] = False,
) -> None:
    """Record the result of a trial that you asked for."""
    from hptune.cli.views import trial_headline

    study, (number, *results) = _study_and_rest(words)
    trial = study.tell(_number(number), _result(results), failed=failed)
    results_so_far = study.results
    out(trial_headline(trial, results_so_far.goal))
    if results_so_far.leaders and not results_so_far.goal.tradeoff:
        best = results_so_far.best
        out("It is the best so far." if best.number == trial.number else f"The best so far is trial {best.number}.")


@commands.command(epilog="Example: hptune add known.csv")
def add(
    table: Annotated[Path, Argument(help="A CSV file with a column for each parameter and each metric.")],
    experiment: ExperimentFile = EXPERIMENT,
    resume: Resume = False,
) -> None:
    """Add results that are known already. They rank, inform the search, and never run again."""
    from hptune.study.manual import ManualStudy

    study = ManualStudy(experiment, resume=resume)
    added, known = study.add_table(table)
    results = study.results
    out(f"Added {count(added, 'trial')} to {results.files.name}.")
    if known:
        out(f"It had {known:,} of the rows already.")
    earlier = {identity(trial.params): trial for trial in results.trials[: -added or None] if trial.ranks}
    for trial in results.trials[-added:] if added and results.settings.repeats == 1 else ():
        if twin := earlier.get(identity(trial.params)):
            out(f"Trial {trial.number} has the values of trial {twin.number}. If it corrects that one, discard that.")


@commands.command(epilog="Example: hptune discard 7")
def discard(
    words: Annotated[list[str], Argument(metavar="[FILE] NUMBER...", help="FILE is the experiment or its log.")],
) -> None:
    """Set trials aside. They stay in the log, and neither rank nor inform the search."""
    study, numbers = _study_and_rest(words)
    for number in list(map(_number, numbers)):
        study.discard(number)
        out(f"Trial {number} is discarded.")
    study.close()


def _study_and_rest(words: list[str]) -> tuple["ManualStudy", list[str]]:
    """Unless the first word names a file, the log is that of experiment.yaml, or else results.json."""
    from hptune.experiment.loading import load_experiment
    from hptune.storage.files import Files
    from hptune.storage.log import read_log
    from hptune.study.changes import is_another_files_log
    from hptune.study.manual import ManualStudy

    file = EXPERIMENT if EXPERIMENT.exists() else LOG
    if not words[0].lstrip("-").isdecimal() and "=" not in words[0]:
        file, words = Path(words[0]), words[1:]
    if not words:
        raise InputError("The trial's number is missing. It comes after the file")
    if file.suffix.lower() not in (".yaml", ".yml"):
        return ManualStudy.of_log(file), words
    log = read_log(Files((experiment := load_experiment(file, purpose="count")).output))
    if is_another_files_log(log, experiment):
        raise InputError(f"{log.files.name} is the log of {log.state.file}. Name that experiment, or the log itself")
    if experiment.goal.metrics and str(log.goal) != str(experiment.goal):
        err(f"The log still ranks by '{log.goal}'. To rank by '{experiment.goal}', run: hptune ask --resume")
    return ManualStudy.of_log(experiment.output), words


def _number(word: str) -> int:
    if not word.isdecimal():
        raise InputError(f"'{word}' is not a trial's number. The number comes first, as in: hptune tell 3 loss=0.31")
    return int(word)


def _result(words: list[str]) -> Any:
    """A number alone is the metric."""
    from hptune.experiment.yaml_reader import resolve

    if len(words) == 1 and isinstance(value := resolve(words[0]), int | float):
        return value
    metrics: dict[str, Any] = {}
    for word in words:
        name, _, text = word.rpartition("=")
        if not name or not text:
            raise InputError(f"'{word}' is not a result. Write NAME=VALUE without spaces, as in loss=0.31")
        if name in metrics:
            raise InputError(f"{name} is given twice. Keep one")
        metrics[name] = resolve(text)
    return metrics or None
