"""How a trial that goes on from another gets that one's checkpoint."""

import os
import shutil

from hptune.storage.files import OUTPUT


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
