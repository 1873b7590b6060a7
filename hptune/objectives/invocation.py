"""How a command gets one trial's values: as arguments, and in files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hptune.objectives.template import Template
from hptune.values import Params

PARAMS_FILE = "params.json"


class Invocation:
    def __init__(
        self, command: str | list[Any], args: Params, config: str | None = None, optional: Sequence[str] = ()
    ) -> None:
        """The arguments are the experiment's keys and properties of the same names."""
        self.template, self.args, self.config, self.optional = Template(command), args, config, optional

    def write_files(self, params: Params, folder: Path) -> None:
        """Make the trial's folder and the files in it, where the command names them."""
        if {"trial.dir", "params_file"}.intersection(self.template.names):
            folder.mkdir(parents=True, exist_ok=True)
        if "params_file" in self.template.names:
            (folder / PARAMS_FILE).write_text(json.dumps(params | self.args))

    def arguments(self, params: Params, number: int, seed: int, folder: Path, inputs: Path | None = None) -> list[str]:
        """`folder` is `trial.dir`. `inputs` is where `write_files` has written, if that is another folder."""
        built_in = {
            "params_file": (inputs or folder) / PARAMS_FILE,
            "trial.dir": folder,
            "trial.seed": seed,
            "trial.number": number,
        }
        return self.template.arguments(params | self.args, lambda name: str(built_in.get(name, "")))
