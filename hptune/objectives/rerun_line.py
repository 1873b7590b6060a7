"""What to type in a shell to run a command's trial again."""

import os
import shlex
import zlib
from pathlib import Path

from hptune.objectives.invocation import Invocation
from hptune.storage.results import Results
from hptune.storage.trial import Running, Trial
from hptune.values import Params

RERUN_NUMBERS = 10**9  # they lie between this and twice this


def rerun_number(folder: Path) -> int:
    """A rerun's `trial.number` is far from any search's, since a script may name what it saves by it."""
    return RERUN_NUMBERS + zlib.crc32(os.fsencode(folder)) % RERUN_NUMBERS


def rerun_line(results: Results, trial: Trial | Running, folder: Path, args: Params | None = None) -> str | None:
    """It writes in `folder`, and does not start if that exists. `args` replace the experiment's."""
    settings = results.settings
    if not settings.command or trial.parent is not None:  # only `hptune rerun` trains in stages
        return None
    invocation = Invocation(settings.command, settings.args if args is None else args, settings.config)
    own = results.files.trials / str(trial.number)
    line = shlex.join(invocation.arguments(trial.params, rerun_number(folder), trial.seed or 0, folder, own))
    saves = {"trial.dir", "trial.number"}.intersection(invocation.template.names)
    return f"mkdir {shlex.quote(str(folder))} && {line}" if saves else line
