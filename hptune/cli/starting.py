"""The commands that write an experiment file."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hptune.cli.options import EXPERIMENT
from hptune.cli.terminal import out

commands = Typer()


@commands.command(epilog="Example: hptune init train.evaluate")
def init(
    objective: Annotated[str | None, Argument(help="A function whose arguments have defaults.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The file to write.")] = EXPERIMENT,
) -> None:
    """Write a commented experiment, from a function's signature or as an example."""
    from hptune.experiment.scaffold import scaffold

    with redirect_stdout(sys.stderr):
        message = scaffold(objective, output)
    out(message)
