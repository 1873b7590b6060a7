"""What to type in a shell to run a command's trial again."""

import shlex

from hptune.objectives.invocation import Invocation
from hptune.storage.results import Results
from hptune.storage.trial import Running, Trial
from hptune.values import Params


def rerun_line(results: Results, trial: Trial | Running, args: Params | None = None) -> str | None:
    """It writes in a new folder, so that the trial's own stays as it is. `args` replace the experiment's."""
    settings, files = results.settings, results.files
    if not settings.command:
        return None
    invocation = Invocation(settings.command, settings.args if args is None else args, settings.config)
    old, new = files.trials / str(trial.number), files.new_folder("rerun")
    line = shlex.join(invocation.arguments(trial.params, trial.number, trial.seed or 0, new, old))
    return f"mkdir -p {shlex.quote(str(new))} && {line}" if "trial.dir" in invocation.template.names else line
