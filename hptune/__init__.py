"""A hyperparameter tuner. `run` searches, `Study` asks and tells by hand, and `load` reads a trial log."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hptune.errors import HptuneError, InputError, RunError

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike

    from hptune.storage.results import Results
    from hptune.study.manual import ManualStudy as Study

__version__ = "0.1.0"
__all__ = ["HptuneError", "InputError", "RunError", "Study", "load", "run"]


def run(
    experiment: str | PathLike[str] | Mapping[str, Any],
    *,
    restart: bool = False,
    retune: bool = False,
    resume: bool = False,
    retry_failed: bool = False,
    debug: bool = False,
    **overrides: Any,
) -> Results:
    """Run or resume an experiment, given as a file or a mapping. Further keywords replace its keys.

    Raises InputError for bad input, and RunError where no trial succeeded or the run could not go on.
    """
    from hptune.experiment.loading import load_experiment
    from hptune.runner.run import run_experiment
    from hptune.study.resume import IfExists

    if_exists = IfExists.of(resume=resume, restart=restart, retune=retune, retry_failed=retry_failed)
    ending = run_experiment(load_experiment(experiment, overrides), if_exists, retry_failed=retry_failed, debug=debug)
    ending.raise_problem()
    return ending.results


def load(path: str | PathLike[str]) -> Results:
    """Read a trial log, also while its run goes on."""
    from hptune.storage.results import Results

    return Results.read(path)


def __getattr__(name: str) -> Any:
    """`Study` is imported on first use, since every worker and command imports this module."""
    if name == "Study":
        from hptune.study.manual import ManualStudy

        return ManualStudy
    raise AttributeError(f"module 'hptune' has no attribute '{name}'")
