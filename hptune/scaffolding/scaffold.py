"""A first experiment file, from a function's signature or a script's options."""

import re
from pathlib import Path

from hptune.errors import InputError
from hptune.experiment.yaml_writer import inline
from hptune.objectives.function import arguments_of
from hptune.objectives.importing import import_callable
from hptune.scaffolding.draft import Draft
from hptune.scaffolding.functions import returned_names, setting_of
from hptune.scaffolding.ranges import Setting, goals, guess
from hptune.scaffolding.scripts import read_script

EXAMPLE = '''\
"""An example objective. Put your own training in its place."""

import math


def evaluate(learning_rate=0.01, layers=2, dropout=0.1):
    loss = (math.log10(learning_rate) + 2.5) ** 2 + 0.1 * (layers - 3) ** 2 + (dropout - 0.2) ** 2
    return {"loss": loss}
'''


def scaffold(target: str | None, output: Path, minimize: list[str], maximize: list[str]) -> str:
    """Write the file, and say what to do next."""
    draft, fixed, needs_setup = Draft(output), list[str](), False
    if not target:
        if (example := output.with_name("objective.py")).exists():
            fix = "Name its function: hptune init objective.f"
            raise InputError(f"{example} exists, and hptune overwrites nothing. {fix}")
        draft.companions[example] = EXAMPLE
        draft.add("objective", "objective.evaluate")
        settings, metrics = [Setting("learning_rate", 0.01), Setting("layers", 2), Setting("dropout", 0.1)], []
        minimize = minimize or ([] if maximize else ["loss"])
    elif target.endswith(".py") or Path(target).is_file():
        script = read_script(Path(target))
        draft.add("command", " ".join(script.words))
        settings, metrics, fixed = script.settings, script.metrics, script.fixed
    else:
        settings, metrics, needs_setup = _read_function(target, output)
        draft.add("objective", target)
    draft.section()
    draft.goal(minimize, maximize) if minimize or maximize else draft.ask_for_goal(goals(metrics))
    _add_space(draft, str(target), settings, fixed)
    if needs_setup:
        draft.section("Name a function that returns the `data` argument.")
        draft.lines.append("setup:")
        draft.todo.append("Name the setup function that loads data")
    draft.budget(None if target else {"time": "2h", "trials": 30})
    return draft.write()


def _read_function(path: str, output: Path) -> tuple[list[Setting], list[str], bool]:
    """Its settings, the names that it returns, and whether it needs `setup`."""
    if not re.fullmatch(r"[\w.-]+[.:][\w.]+", path) or re.search(r"\.py\b", path):
        fix = "For evaluate() in train.py, write train.evaluate; for the script, train.py"
        raise InputError(f"'{path}' is neither a dotted path nor a script. {fix}")
    function = import_callable(path, [str(output.absolute().parent), str(Path.cwd())], "objective")
    settings = [setting_of(each, function) for each in arguments_of(function, "objective")[0] if each.name != "trial"]
    filled = [
        each
        for each in settings
        if each.required
        and (each.name in ("params", "data") or (each is settings[0] and each.name in ("config", "cfg")))
    ]
    needs_setup = any(each.name == "data" for each in filled)
    return [each for each in settings if each not in filled], list(returned_names(function)), needs_setup


def _add_space(draft: Draft, target: str, settings: list[Setting], fixed: list[str]) -> None:
    space = {each.name: spec for each in settings if (spec := guess(each))}
    if not space:
        raise InputError(
            f"{target} has no setting to search with a number or a boolean as its default.\n"
            "  Give it some, such as lr=0.01, or run hptune init alone for an example to edit"
        )
    draft.section("Ranges around the defaults. Widen, narrow or delete them.")
    draft.block("space", space)
    if kept := [each.name for each in settings if each.name not in space and not each.required] + fixed:
        draft.comment(f"Left at their defaults: {', '.join(kept)}. To tune one, add name: [first, second]", "  ")
    defaults = {each.name: each.default for each in settings if each.name in space and not each.required}
    if start := {n: value for n, value in defaults.items() if isinstance(space[n], dict) or value in space[n]}:
        draft.section("Today's settings run first, so that the result shows the gain over them.")
        draft.block("start", start)
    if unfilled := [each.name for each in settings if each.required and each.name not in space]:
        draft.section("These have no default. Give each a value, or move it to space.")
        draft.lines += ["args:", *(f"  {inline(name)}:" for name in unfilled)]
        draft.todo.append(f"Give values for {', '.join(unfilled)}")
