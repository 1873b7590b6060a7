"""The settings of an argparse script or a Hydra app, and the command that passes them."""

import ast
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hptune.errors import InputError
from hptune.inputs.modules import with_imports
from hptune.scaffolding.draft import as_word
from hptune.scaffolding.ranges import Setting, changes_model, guess, per_trial

PROBE_SECONDS = 120
_PARSES = re.compile(r"parse_(known_)?(intermixed_)?args(_into_dataclasses)?")

Option = dict[str, Any]  # as probe.py describes it


@dataclass
class Script:
    words: list[str]  # of the command
    metrics: list[str]  # names that it may print
    settings: list[Setting] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)  # settings that cannot be searched as they are


def read_script(path: Path) -> Script:
    try:
        own = list(ast.walk(ast.parse(path.read_bytes())))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}") from None
    nodes = own + [node for file in sorted(_imported(path)) for node in _run_on_import(file)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    is_hydra = any(map(_is_hydra_main, nodes))
    parses = sum(bool(_PARSES.fullmatch(getattr(call.func, "attr", ""))) for call in calls)
    if not is_hydra and not parses:  # nothing would stop it before it trains
        raise InputError(
            f"{path} uses neither argparse nor Hydra, so its options cannot be listed.\n"
            f"  Name a function, as in hptune init {path.stem}.train, or run hptune init alone for an example to edit"
        )
    python, found = _probe(path, "hydra" if is_hydra else "parsers" if parses > 1 else "parser")
    script = Script([as_word(python), as_word(str(path))], list(_printed_names(calls)))
    if is_hydra:
        _add_keys(script, found)
        script.words += ["{overrides}", "\"hydra.run.dir='{trial.dir}'\""]
    else:
        _add_options(script, found)
    return script


def _imported(path: Path) -> set[Path]:
    return with_imports([path.absolute()], [str(path.absolute().parent)]) - {path.absolute()}


def _run_on_import(file: Path) -> Iterator[ast.AST]:
    with suppress(OSError, SyntaxError, ValueError):
        for statement in ast.parse(file.read_bytes()).body:
            if not (isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)):
                yield from ast.walk(statement)


def _is_hydra_main(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module == "hydra" and any(alias.name == "main" for alias in node.names)
    return isinstance(node, ast.Attribute) and ast.unparse(node) == "hydra.main"


def _printed_names(calls: list[ast.Call]) -> Iterator[str]:
    """Words that stand before a value, or as a key, in what the script prints or logs."""
    for call in calls:
        if re.search(r"print|info|log|dump|write", getattr(call.func, "attr", getattr(call.func, "id", ""))):
            for node in ast.walk(call):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    yield from re.findall(r"((?:(?i:val|valid|test|train) )?[\w/@]+) ?(?:[:=]|$| [{%])", node.value)


def _probe(path: Path, kind: str) -> tuple[str, Any]:
    """The Python that can run the script, and what probe.py found. That on the PATH comes before hptune's own."""
    on_path = next(filter(shutil.which, ["python", "python3"]), sys.executable)
    errors = []
    with tempfile.TemporaryDirectory() as folder:
        report, log = Path(folder, "report.json"), Path(folder, "log")
        for python in dict.fromkeys([on_path, sys.executable]):
            words = [python, "-B", str(Path(__file__).with_name("probe.py")), str(report), kind, str(path)]
            try:
                with log.open("wb") as file:
                    subprocess.run(words, stdin=subprocess.DEVNULL, stdout=file, stderr=file, timeout=PROBE_SECONDS)
            except subprocess.TimeoutExpired:
                fix = "Move its slow work below the line that parses them"
                raise InputError(f"{path} did not read its arguments within {PROBE_SECONDS}s. {fix}") from None
            if report.exists():
                return python, json.loads(report.read_bytes())
            errors.append(log.read_text(errors="replace").splitlines()[-6:])
            if "ModuleNotFoundError" not in "".join(errors[-1]):
                break
    fix = f"Check that this works: {on_path} {path} --help"
    raise InputError("\n  ".join([f"{path} ended before it read its arguments. {fix}", *errors[0]]))


def _add_keys(script: Script, config: dict[str, Any], prefix: str = "") -> None:
    for key, value in config.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            _add_keys(script, value, f"{name}.")
        elif isinstance(value, bool) and not changes_model(name):
            script.fixed.append(name)
        elif not key.startswith("_"):
            script.settings.append(Setting(name, None if value == "???" else value, required=value == "???"))


def _add_options(script: Script, options: list[Option]) -> None:
    commands = next((option["commands"] for option in options if "commands" in option), None)
    for option in options:
        if "commands" not in option and option["action"] not in ("_HelpAction", "_VersionAction"):
            _add_option(script, option, own_placeholder=bool(commands))
    if commands:  # the options above must stand before it
        command = next((name for name in commands if name in ("train", "fit")), next(iter(commands)))
        script.words.append(as_word(command))
        return _add_options(script, commands[command])
    script.words.append("{switches}")


def _add_option(script: Script, option: Option, own_placeholder: bool) -> None:
    flags, default, kind = option["flags"], option["default"], option["kind"]
    flag = next((each for each in flags if each.startswith("--")), flags[0] if flags else "")
    if option["action"] == "BooleanOptionalAction" and default:
        flag = next(each for each in flags if each.startswith("--no-"))
    name = flag.lstrip("-") or option["dest"]
    is_switch = option["nargs"] == 0
    required = option["required"] and option["nargs"] not in ("*", "?")
    setting = Setting(name, False if is_switch else default, required, kind, option["choices"])
    if kind == "float" and isinstance(default, int):
        setting.default = float(default)
    elif kind == "int" and isinstance(default, float) and default.is_integer():
        setting.default = int(default)

    if flag.startswith("--") and option["nargs"] is None and not option["exclusive"] and (given := per_trial(setting)):
        return script.words.append(f"{flag}={given}")
    if is_switch:
        searchable = flag.startswith("--") and not own_placeholder and option["action"] != "_CountAction"
    else:  # without `type` a number would arrive as text, and `type=bool` reads every text as true
        typed = option["plain"] if option["choices"] else kind not in ("", "str", "bool")
        searchable = typed and bool(flag) and option["nargs"] in (None, "?") and option["action"] != "_AppendAction"
    searchable &= not option["exclusive"] and (not isinstance(setting.default, bool) or changes_model(name))
    if not searchable and not required:
        return script.fixed.append(name)
    script.settings.append(setting if searchable else Setting(name, required=True))
    needs_placeholder = own_placeholder or not flag.startswith("--") or isinstance(default, bool)
    if needs_placeholder and not is_switch and (required or guess(setting)):
        script.words.append(f"{flag}={{{name}}}" if flag else f"{{{name}}}")
