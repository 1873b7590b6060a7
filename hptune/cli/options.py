"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ExperimentFile = Annotated[Path, Argument(help="The experiment file.")]
LogFile = Annotated[Path, Argument(help="The trial log.")]
Workers = Annotated[int | None, Option(help="Trials at once.", min=1)]
Restart = Annotated[bool, Option("--restart", help="Move the earlier results to a backup and start afresh.")]
Retune = Annotated[bool, Option("--retune", help="Like --restart, but learn from the earlier trials.")]
Resume = Annotated[bool, Option("--resume", help="Keep the earlier trials although the objective has changed.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

EXPERIMENT, LOG = Path("experiment.yaml"), Path("results.json")
