"""The `export` command."""

import sys
from contextlib import redirect_stdout
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option, Typer

from hptune.cli.options import LOG, LogFile
from hptune.cli.terminal import err, out
from hptune.values import count

commands = Typer()


class Tool(StrEnum):
    MLFLOW = "mlflow"
    WANDB = "wandb"
    TENSORBOARD = "tensorboard"


@commands.command(epilog="Example: hptune export mlflow results.json --to sqlite:///mlflow.db")
def export(
    tool: Annotated[Tool, Argument(help="Where the trials go.")],
    log: LogFile = LOG,
    to: Annotated[
        str | None, Option(help="MLflow's tracking URI, W&B's [ENTITY/]PROJECT, or TensorBoard's folder.")
    ] = None,
    name: Annotated[str | None, Option(help="MLflow's experiment or W&B's group. By default, after the log.")] = None,
) -> None:
    """Write a log's trials to a tracker. A second export adds only the new ones."""
    from hptune.export import runs
    from hptune.storage.results import Results

    results = Results.read(log)
    name = name or f"{results.files.home.name}-{results.files.log.stem}"
    with redirect_stdout(sys.stderr):
        added, location = runs.export(results, tool.value, to, name, err)
    known = len(results.trials) - added
    out(f"Exported {count(added, 'trial')} to {location}." + (f" It had {known:,} already." if known else ""))
