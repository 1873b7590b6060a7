"""An experiment file in the making, and what its reader still has to do."""

import shlex
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.experiment.yaml_writer import inline
from hptune.values import printable

BUDGET = {"time": "2h", "trials": 60}


@dataclass
class Draft:
    output: Path
    lines: list[str] = field(default_factory=list)
    todo: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # what an import could not carry over
    companions: dict[Path, str] = field(default_factory=dict)  # further files, and their text

    def __post_init__(self) -> None:
        if self.output.exists():
            raise _exists(self.output)

    def comment(self, text: str, indent: str = "") -> None:
        self.lines += [f"{indent}# {line}" for line in textwrap.wrap(printable(text), 110, break_on_hyphens=False)]

    def section(self, comment: str = "") -> None:
        self.lines += [""] * bool(self.lines)
        self.comment(comment)

    def add(self, key: str, value: Any, indent: str = "") -> None:
        self.lines.append(f"{indent}{inline(key)}: {inline(value)}")

    def block(self, key: str, entries: dict[str, Any]) -> None:
        self.lines.append(f"{key}:")
        for name, value in entries.items():
            self.add(name, value, "  ")

    def objective(self, path: str | None, request: str) -> None:
        if path:
            return self.add("objective", path)
        self.lines.append("# objective: train.objective")
        self.todo.append(request)

    def goal(self, minimize: list[str], maximize: list[str]) -> None:
        for key, names in ("minimize", minimize), ("maximize", maximize):
            if names:
                self.add(key, names if len(names) > 1 else names[0])

    def ask_for_goal(self, suggestions: list[tuple[str, str]]) -> None:
        """As comments, since a search in the wrong direction finds the worst model."""
        self.comment("Say what is better: remove the # from one line, and correct it if it is wrong.")
        suggestions = suggestions or [("minimize", "loss"), ("maximize", "accuracy")]
        self.lines += [f"# {direction}: {inline(metric)}" for direction, metric in suggestions]
        self.todo.append(f"Say what is better, perhaps {suggestions[0][0]}: {suggestions[0][1]}")

    def budget(self, limits: Any = None) -> None:
        self.section("The first limit ends the run; raise it and run again to go on. A time makes bayes weigh costs.")
        self.add("budget", limits or BUDGET)
        self.lines += ["# workers: 4", "# timeout: 30m"]

    def write(self) -> str:
        """Write the files, and say what to do next."""
        if self.lost:
            self.section("Not carried over:")
            for line in self.lost:
                self.comment(f"- {line}")
        files = {self.output: "\n".join(self.lines) + "\n"} | self.companions
        for path in filter(Path.exists, files):
            raise _exists(path)
        try:
            for path, text in files.items():
                with path.open("x", encoding="utf-8", newline="") as file:
                    file.write(text)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}. Choose another place with --output") from None
        lines = [f"Wrote {' and '.join(map(str, files))}."]
        for title, items in ("Not carried over:", self.lost), ("To do:", self.todo):
            lines += [title, *(f"  - {item}" for item in items)] if items else []
        return "\n".join([*lines, f"Then: hptune run {shlex.quote(str(self.output))}"])


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists, and hptune overwrites nothing. Choose another name with --output")


def as_word(text: str) -> str:
    """Text as one argument of a command, with nothing in it taken for a placeholder."""
    return shlex.quote(text.replace("{", "{{").replace("}", "}}"))
