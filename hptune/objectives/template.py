"""A command with placeholders, and the arguments that it becomes for one trial."""

import re
import shlex
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from hptune.errors import suggest
from hptune.values import Params, spell

BUILT_IN = ("flags", "switches", "params_file", "trial.dir", "trial.seed", "trial.number")

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}]*)\}")
_OPERATOR = re.compile(r"\|\|?|\|&|&&?|;|<<?|[12&]?>>?(&[12])?")


class Template:
    def __init__(self, command: str | Sequence[Any]) -> None:
        self.command = command
        try:
            self.words = shlex.split(_joined(command)) if isinstance(command, str) else list(map(spell, command))
        except ValueError as error:
            raise ValueError(f"cannot be split into arguments: {error}. Check its quotes") from None
        self.names = [name for word in self.words for name in _names(word)]

    def problems(self, known: list[str], booleans: list[str]) -> list[str]:
        """`known` are the parameters and args; `booleans` are those among them that can be true or false."""
        if not self.words:
            return ["is empty. Name a program"]
        problems = [
            f"'{operator}' needs a shell, and commands run without one. Put the line in a script, and name that"
            for operator in self._operators()
        ]
        if re.match(r"\w+=", self.words[0]):
            problems.append(f"'{self.words[0]}' needs a shell. To set a variable, start with: env {self.words[0]}")
        problems += [
            f"unknown placeholder {{{name}}}. {suggest(name, [*known, *BUILT_IN])} For a brace, write {{{{"
            for name in self.names
            if name not in (*known, *BUILT_IN)
        ]
        problems += [
            f"{{{name}}} becomes several arguments, so it must stand alone. Put spaces around it"
            for name in ("flags", "switches")
            if self.names.count(name) > self.words.count(f"{{{name}}}") and name not in known
        ]
        rest = [name for name in known if name not in self.names]
        if not {"flags", "switches", "params_file"}.intersection(self.names):
            problems += [f"'{name}' reaches no placeholder. Add --{name}={{{name}}}, or {{flags}}" for name in rest]
        if "flags" in self.names:
            problems += [
                f"'{name}' is a boolean, and many scripts read --{name}=false as true. "
                f"Write {{switches}} in place of {{flags}}, or add --{name}={{{name}}}"
                for name in rest
                if name in booleans
            ]
        return problems

    def _operators(self) -> list[str]:
        if not isinstance(self.command, str):
            return [word for word in self.words if _OPERATOR.fullmatch(word) and word != ";"]
        unquoted = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\{[^{}]*\}""", "_", self.command)
        return re.findall(r"[|&;<>`]+|\$[({\w]", unquoted)

    def arguments(self, values: Params, built_in: Callable[[str], Any]) -> list[str]:
        """`values` are the active parameters and the args. `built_in` gives `params_file` and the trial's values."""
        arguments: list[str] = []
        for word in self.words:
            if word in ("{flags}", "{switches}") and word[1:-1] not in values:
                for name, value in values.items():
                    if name not in self.names:
                        arguments += _flag(name, value, bare=word == "{switches}")
                continue
            found = {n: values[n] if n in values else built_in(n) if n in BUILT_IN else None for n in _names(word)}
            if None not in found.values():
                for choice in product(*(value if isinstance(value, list) else [value] for value in found.values())):
                    arguments.append(_fill(word, dict(zip(found, choice, strict=True))))
            elif word == f"{{{next(iter(found))}}}" and self._follows_option(word, arguments):
                arguments.pop()  # `--momentum {momentum}` goes as a pair
        return arguments

    def _follows_option(self, word: str, arguments: list[str]) -> bool:
        before = self.words[self.words.index(word) - 1]
        return arguments[-1:] == [before] and bool(re.fullmatch(r"--?[^\W\d][\w.-]*", before))


def _joined(line: str) -> str:
    """Without the backslashes that continue a line in a shell, also after YAML has folded it."""
    return re.sub(r"(?<=\s)\\\s", " ", line)


def _names(word: str) -> list[str]:
    return [match[1] for match in _PLACEHOLDER.finditer(word) if match[1] is not None]


def _fill(word: str, values: Params) -> str:
    return _PLACEHOLDER.sub(lambda match: match[0][0] if match[1] is None else spell(values[match[1]]), word)


def _flag(name: str, value: Any, bare: bool) -> list[str]:
    if value is None or (bare and value is False):
        return []
    if bare and value is True:
        return [f"--{name}"]
    return [f"--{name}", *map(spell, value)] if isinstance(value, list) else [f"--{name}={spell(value)}"]
