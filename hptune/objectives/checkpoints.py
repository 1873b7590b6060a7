"""How a trial that goes on from another gets that one's checkpoint."""

import os
import shutil

from hptune.objectives.invocation import CONFIG_STEM, PARAMS_FILE
from hptune.storage.files import OUTPUT


def has_checkpoint(folder: str) -> bool:
    """Whether it holds anything that hptune did not put there."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return any(name not in (OUTPUT, PARAMS_FILE) and not name.startswith(CONFIG_STEM) for name in names)


def inherit(folder: str, parent: str) -> None:
    """Make `folder` a copy of `parent`, unless an earlier attempt has. A kill leaves a whole copy or none."""
    own = os.listdir(folder) if os.path.isdir(folder) else []
    if set(own) - {OUTPUT} or not os.path.isdir(parent):
        return
    shutil.rmtree(copy := f"{folder}.copying", ignore_errors=True)
    shutil.copytree(parent, copy, symlinks=True, ignore=lambda path, _: [OUTPUT] if path == parent else [])
    if own:
        os.replace(f"{folder}/{OUTPUT}", f"{copy}/{OUTPUT}")
    os.replace(copy, folder)
