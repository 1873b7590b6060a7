"""An experiment from another tuner's file or storage."""

from pathlib import Path

from hptune.errors import InputError
from hptune.scaffolding.draft import Draft
from hptune.scaffolding.optuna_study import convert_study, is_database, load_study
from hptune.scaffolding.sweep import Sweep


def import_experiment(source: str, study: str | None, objective: str | None, output: Path) -> str:
    """Write the file, and say what was left behind and what to do next."""
    draft = Draft(output)
    if "://" in source or _is_storage(Path(source)):
        convert_study(load_study(source, study), draft, objective)
    elif study:
        raise InputError(f"--study needs an Optuna storage, such as sqlite:///optuna.db, and {source} is none")
    else:
        Sweep(Path(source), draft).convert(objective)
    return draft.write()


def _is_storage(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(10) == b'{"op_code"' or is_database(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Name a W&B sweep file, or an Optuna storage") from None
