"""The `rerun` command."""

import json
import os
from pathlib import Path
from typing import Any

from hptune.cli.progress import ProgressDisplay
from hptune.cli.terminal import err, out
from hptune.cli.views import find_trial, scores_text, shown
from hptune.errors import InputError, RunError
from hptune.experiment.yaml_reader import read_value
from hptune.runner.rerun import rerun
from hptune.storage.files import Files
from hptune.storage.log import read_log
from hptune.storage.results import Results
from hptune.storage.standings import Point
from hptune.storage.trial import Mean, Trial


def print_rerun(
    file: Path,
    number: int | None,
    folder: Path | None,
    seeds: int | None,
    settings: list[str],
    *,
    as_json: bool,
    quiet: bool,
) -> None:
    results = Results(log := read_log(Files(file)))
    trial = _choose(results, number)
    folder = Path(os.path.realpath((folder or results.files.new_folder("rerun")).expanduser()))
    if folder.is_relative_to(results.files.trials) or (
        folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    ):
        raise InputError(f"{shown(folder)} is in use, and rerun overwrites nothing. Choose a new or empty --dir")
    values, listener, point = dict(map(_setting, settings)), ProgressDisplay(quiet, is_rerun=True), Point(results.goal)
    try:
        reruns = rerun(log, trial, folder, seeds, values, listener)
    finally:
        listener.close()
    for each in reruns if seeds and not quiet else ():
        err(f"Seed {each.seed}: {scores_text(each, results.goal) or each.status}")
    if failed := sum(each.failed for each in reruns):
        raise RunError(f"{f'{failed} of the {seeds} reruns' if seeds else 'The rerun'} failed. See {shown(folder)}")
    broken = sum(each.unranked == "require" for each in reruns)
    for each in reruns:
        each.unranked = None
        point.add(each)
    again = point.mean() if seeds else reruns[0]
    if isinstance(again, Mean) and again.stderr == 0:
        again.stderr = None
        err("Every seed gave the same result, so luck was not checked. Have the objective use trial.seed.")
    if as_json:
        figures = {"value": again.value, "metrics": again.metrics, "count": len(reruns), "stderr": again.stderr}
        return out(
            json.dumps({"number": trial.number, "params": again.params, **figures, "dir": str(folder)}, indent=2)
        )
    changed = f" with {', '.join(settings)}" if settings else ""
    out(f"Trial {trial.number} again{changed}: {scores_text(again, results.goal)}")
    if broken:
        out(f"It broke require on {broken} of the seeds." if seeds else "It broke require.")
    out(f"In the search: {scores_text(trial, results.goal) or trial.status}\nFolder: {shown(folder)}")


def _setting(text: str) -> tuple[str, Any]:
    """The value is read as in an experiment file."""
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise InputError(f"--set {text}: write NAME=VALUE, as in --set epochs=50")
    return name, read_value(value, f"--set {name}")


def _choose(results: Results, number: int | None) -> Trial:
    if number is not None:
        if not isinstance(trial := find_trial(results, number), Trial):
            raise InputError(f"Trial {number} has not finished. To finish it, resume the run")
        return trial
    if not results.leaders:
        raise RunError(results.why_no_best())
    if len(results.leaders) > 1:
        front = ", ".join(str(trial.number) for trial in results.leaders[:20])
        raise InputError(f"A trade-off has no one best trial. Name one from the front: {front}")
    return results.leaders[0]
