"""The `rerun` command."""

import json
import os
from pathlib import Path

from hptune.cli.progress import ProgressDisplay
from hptune.cli.terminal import err, out
from hptune.cli.views import find_trial, scores_text, shown
from hptune.errors import InputError, RunError
from hptune.runner.rerun import rerun
from hptune.storage.files import Files
from hptune.storage.log import read_log
from hptune.storage.results import Results
from hptune.storage.standings import Point
from hptune.storage.trial import Mean, Trial


def print_rerun(
    file: Path, number: int | None, folder: Path | None, seeds: int | None, as_json: bool, quiet: bool
) -> None:
    results = Results(log := read_log(Files(file)))
    trial = _choose(results, number)
    folder = Path(os.path.realpath((folder or results.files.new_folder("rerun")).expanduser()))
    if folder.is_relative_to(results.files.trials) or (
        folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    ):
        raise InputError(f"{shown(folder)} is in use, and rerun overwrites nothing. Choose a new or empty --dir")
    listener, point, reruns = ProgressDisplay(quiet), Point(results.goal), list[Trial]()
    try:
        for each in rerun(log, trial, folder, seeds, listener):
            reruns.append(each)
            if each.failed:
                listener.failure(each)
            elif seeds and not quiet:
                listener.note(f"Seed {each.seed}: {scores_text(each, results.goal)}")
    finally:
        listener.close()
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
            json.dumps({"number": trial.number, "params": trial.params, **figures, "dir": str(folder)}, indent=2)
        )
    out(f"Trial {trial.number} again: {scores_text(again, results.goal)}")
    if broken:
        out(f"It broke require{f' on {broken} of the seeds' * bool(seeds)}.")
    out(f"In the search: {scores_text(trial, results.goal) or trial.status}\nFolder: {shown(folder)}")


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
