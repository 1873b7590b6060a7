"""An experiment from an Optuna study, with its trials as a CSV to learn from."""

import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hptune.errors import InputError, missing_extra, suggest
from hptune.objectives.suggestions import value_names
from hptune.scaffolding.draft import Draft
from hptune.space.inference import condition_of
from hptune.values import count, identity, is_number, spell

if TYPE_CHECKING:
    from optuna import Study
    from optuna.trial import FrozenTrial

MIN_TRIALS = 30


def load_study(source: str, name: str | None) -> "Study":
    """`source` is a storage's URL, or the path of an SQLite file or a journal. Nothing is written to it."""
    try:
        import optuna
    except ImportError:
        raise missing_extra("optuna") from None
    from optuna.storages import JournalStorage, RDBStorage
    from optuna.storages.journal import JournalFileBackend

    file = source.removeprefix("sqlite:///").partition("?")[0] if source.startswith("sqlite:///") else source
    if "://" not in file and not Path(file).is_file():  # which opening it would create
        raise InputError(f"there is no file {file}. Check the path; a relative one starts at the current folder")
    try:
        if "://" in source or is_database(Path(source)):
            storage: Any = RDBStorage(source if "://" in source else f"sqlite:///{source}", skip_table_creation=True)
        else:
            storage = JournalStorage(JournalFileBackend(source))
        names = optuna.get_all_study_names(storage)
    except Exception as error:  # each database's driver has errors of its own
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise InputError(f"the Optuna storage cannot be read: {cause}") from None
    if name not in names and (name or len(names) != 1):
        cause = f"there is no study '{name}'" if name else f"the storage has {len(names)} studies"
        raise InputError(f"{cause}. Name one with --study. {suggest(name or '', names)}" if names else cause)
    return optuna.load_study(study_name=name or names[0], storage=storage)


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3"


def convert_study(study: "Study", draft: Draft, objective: str | None) -> None:
    everything = study.get_trials(deepcopy=False)
    complete = [trial for trial in everything if trial.state.name == "COMPLETE"]
    if not complete:
        raise InputError(f"the study '{study.study_name}' has no complete trial, so its space is not known. Run one")
    space = _space(everything, draft)
    for name, spec in space.items():
        _add_condition(name, spec, space, complete, draft)
    directions = [direction.name.lower() for direction in study.directions]
    metrics = study.metric_names if len(set(directions)) == 1 else None
    metrics = metrics or (value_names(len(directions)) if len(directions) > 1 else ["value"])
    metrics = [f"objective_{name}" if name in space else name for name in metrics]

    draft.objective(objective, "Name the Optuna objective, as in objective: train.objective. It runs unchanged")
    draft.section()
    draft.goal(*([m for m, d in zip(metrics, directions, strict=True) if d == key] for key in ("minimize", "maximize")))
    draft.section()
    draft.block("space", {name: spec["values"] if len(spec) == 2 else spec for name, spec in space.items()})
    if constraints := list(_dependent_bounds(space, everything)):
        draft.add("constraints", constraints)
    _add_requirements(complete, draft)
    if any(trial.state.name == "PRUNED" for trial in everything):
        draft.lost.append("the pruner, which a storage does not hold")
        if steps := max(len(trial.intermediate_values) for trial in everything) * (len(metrics) == 1):
            draft.section("In place of the study's pruner.")
            draft.add("early_stopping", {"max_steps": steps})
    if waiting := [trial.system_attrs.get("fixed_params") for trial in everything if trial.state.name == "WAITING"]:
        draft.lost.append(f"the enqueued trials that had not run. To try them, write start: {spell(waiting)}")
    draft.lost.append("the sampler and its seed, which a storage does not hold. The strategy is bayes")
    _add_trials(everything, list(space), metrics, draft)
    draft.budget({"trials": max(MIN_TRIALS, len(everything))})


def _space(trials: list["FrozenTrial"], draft: Draft) -> dict[str, dict[str, Any]]:
    """Where a range differs between trials, one that holds them all."""
    seen: dict[str, dict[Any, None]] = {}
    for trial in trials:
        for name, distribution in trial.distributions.items():
            seen.setdefault(name, {})[distribution] = None
    space: dict[str, dict[str, Any]] = {}
    for name, distributions in seen.items():
        last = [*distributions][-1]
        if hasattr(last, "choices"):
            values = {identity(value): value for value in last.choices if not is_number(value) or math.isfinite(value)}
            space[name] = {"type": "choice", "values": list(values.values())}
            if len(values) < len(last.choices):
                draft.lost.append(f"{name}: the choices that are listed twice, or are not finite")
            continue
        low, high = min(each.low for each in distributions), max(each.high for each in distributions)
        whole = type(last).__name__ == "IntDistribution"
        space[name] = {"type": "int" if whole else "loguniform" if last.log else "uniform", "low": low, "high": high}
        space[name] |= {"log": True} if whole and last.log else {}
        space[name] |= {"step": last.step} if last.step and not (whole and last.step == 1) else {}
        if len(distributions) > 1:
            draft.lost.append(f"{name}: its range differed between trials. It is now {low:g} to {high:g}")
    return space


def _add_condition(
    name: str, spec: dict[str, Any], space: dict[str, Any], trials: list["FrozenTrial"], draft: Draft
) -> None:
    having = [trial.params for trial in trials if name in trial.params]
    lacking = [trial.params for trial in trials if name not in trial.params]
    if not lacking:
        return
    if when := condition_of(name, space, having, lacking):
        spec["when"] = when
    else:
        draft.lost.append(
            f"{name}: no one parameter explains why {count(len(lacking), 'trial')} lacked it. It is always active"
        )


def _dependent_bounds(space: dict[str, Any], trials: list["FrozenTrial"]) -> Iterator[str]:
    """A constraint for each bound that was always another parameter's value."""
    for name in [name for name, spec in space.items() if "low" in spec]:
        having = [trial for trial in trials if name in trial.params]
        for bound, sign in ("low", ">="), ("high", "<="):
            bounds = [getattr(trial.distributions[name], bound) for trial in having]
            for other in space if len(set(bounds)) > 1 else ():
                if other != name and bounds == [trial.params.get(other) for trial in having]:
                    yield f"{_quoted(name)} {sign} {_quoted(other)}"


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _constraints(trial: "FrozenTrial") -> dict[str, float]:
    """Those of a sampler's constraints_func are named by number. Optuna 4 has only these."""
    numbered = {str(place): value for place, value in enumerate(trial.system_attrs.get("constraints") or ())}
    return numbered | getattr(trial, "constraints", {})


def _add_requirements(trials: list["FrozenTrial"], draft: Draft) -> None:
    names = list({name: None for trial in trials for name in _constraints(trial)})
    if named := [f"{_quoted(name)} <= 0" for name in names if not name.isdigit()]:
        draft.add("require", named)
    if len(named) < len(names):
        draft.lost.append("the sampler's constraints_func. Write its limits under require, on user attributes")
        draft.todo.append("Write the study's constraints under require, or a trial that breaks them can win")


def _add_trials(trials: list["FrozenTrial"], names: list[str], metrics: list[str], draft: Draft) -> None:
    usable = [
        trial
        for trial in trials
        if trial.state.name == "COMPLETE"
        and all(map(math.isfinite, trial.values))
        and all(value <= 0 for value in _constraints(trial).values())
    ]
    if len(usable) < len(trials):
        kinds = "were pruned, failed or unfinished, broke a constraint or had no finite value"
        draft.lost.append(f"{len(trials) - len(usable):,} of {count(len(trials), 'trial')}, which {kinds}")
    if usable:
        text, path = io.StringIO(), draft.output.with_suffix(".earlier.csv")
        rows = ([spell(trial.params.get(name, "")) for name in names] + trial.values for trial in usable)
        csv.writer(text).writerows([[*names, *metrics], *rows])
        draft.companions[path] = text.getvalue()
        draft.section("The study's trials guide the search, and never rank.")
        draft.add("learn_from", str(path))
