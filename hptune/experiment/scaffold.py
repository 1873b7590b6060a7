"""A first experiment file, from a function's signature."""

import ast
import inspect
import json
import math
import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from hptune.errors import InputError
from hptune.objectives.function import arguments_of
from hptune.objectives.importing import import_callable
from hptune.values import is_number

EXAMPLE = '''\
"""An example objective. Put your own training in its place."""

import math


def evaluate(learning_rate=0.01, layers=2, dropout=0.1):
    loss = (math.log10(learning_rate) + 2.5) ** 2 + 0.1 * (layers - 3) ** 2 + (dropout - 0.2) ** 2
    return {"loss": loss}
'''

_PLUMBING = (
    r"seed|random_state|verbos\w*|debug|quiet|jobs|workers|threads|device|gpus?|cuda|port|folds?|splits|cv|log|save"
)
_LOGARITHMIC = r"lr|learning_rate|eta|weight_decay|wd|alpha|lambda|reg\w*|eps\w*|tol\w*|c|l1|l2"
_SCORES = r"acc\w*|auc|auroc|f1|score|reward|return|precision|recall|r2|bleu|rouge\w*|map|iou|fitness"
_LOSSES = r"loss|err\w*|r?mse|mae|cost|perplexity"


def _named(name: str, words: str) -> bool:
    return bool(re.search(rf"(?:^|[_/])(?:{words})(?:_|$)", name.lower()))


def _range(name: str, value: float) -> dict[str, Any]:
    """A range that holds `value`, on the scale that its name and size suggest."""
    if isinstance(value, int) and not (_named(name, _LOGARITHMIC) or (value == 0 and _named(name, "dropout"))):
        if value < 8:
            return {"type": "int", "low": min(1, 2 * value), "high": max(4, 2 * value)}
        return {"type": "int", "low": value // 4, "high": value * 4, "log": True}
    if value <= 0:
        high = 0.01 if _named(name, "weight_decay|wd") else 0.5 if _named(name, "dropout") else max(1, -value)
        return {"type": "uniform", "low": 3 * value, "high": high}
    if value >= 0.01 and not _named(name, _LOGARITHMIC):
        if value < 0.5:
            return {"type": "uniform", "low": 0, "high": min(0.9, max(0.5, _round(2 * value)))}
        if value < 1:
            return {
                "type": "uniform",
                "low": round(max(0.1, 1 - 5 * (1 - value)), 9),
                "high": round(1 - (1 - value) / 10, 12),
            }
        if value == 1 and _named(name, r"\w*sample\w*|frac\w*|ratio|prob\w*"):
            return {"type": "uniform", "low": 0.3, "high": 1}
        return {"type": "loguniform", "low": _round(value / 4), "high": _round(value * 4)}
    high = min(1.0, value * 30) if value < 1 and _named(name, "lr|learning_rate|eta") else value * 30
    return {"type": "loguniform", "low": _round(value / 30), "high": _round(high)}


def _round(value: float) -> float:
    return float(f"{value:.2g}")


def _spec(argument: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """What to search for an argument, or None to leave it alone."""
    name, default, hint = argument.name, argument.default, argument.annotation
    if isinstance(hint, str) and (listed := re.fullmatch(r"(?:\w+\.)?Literal(\[.*\])", hint)):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(listed[1])
    hint = scope.get(hint, hint) if isinstance(hint, str) else hint
    if get_origin(hint) is Literal and all(isinstance(value, str | int | None) for value in get_args(hint)):
        return list(get_args(hint))
    if _named(name, _PLUMBING):
        return None
    if default is argument.empty:
        kind = getattr(hint, "__name__", hint)
        default = 0.01 if _named(name, _LOGARITHMIC) else {"int": 4, "float": 0.3, "bool": False}.get(str(kind))
    if isinstance(default, bool):
        return [default, not default]
    if is_number(default) and math.isfinite(default) and abs(default) < 1e15:
        return _range(name, float(default) if hint in (float, "float") else default)
    return None


def _metric(function: Callable[..., Any]) -> str:
    """The likeliest name among the keys, or else the variables, that the function returns or yields."""
    names: list[str] = []
    with suppress(OSError, TypeError, SyntaxError):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            result = node.value if isinstance(node, ast.Return | ast.Yield) else None
            if isinstance(result, ast.Dict):
                names += [
                    str(key.value) for key in result.keys if isinstance(key, ast.Constant) and key.value != "status"
                ]
            elif isinstance(result, ast.Call) and getattr(result.func, "id", "") == "dict":
                names += [keyword.arg for keyword in result.keywords if keyword.arg]
            elif isinstance(result, ast.Name) and _named(result.id, f"{_SCORES}|{_LOSSES}"):
                names.append(result.id)
    return min(names, key=lambda name: (not _named(name, f"{_SCORES}|{_LOSSES}"), "train" in name), default="loss")


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {item if key == 'type' else _flow(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def describe_function(path: str, function: Callable[..., Any]) -> tuple[str, str]:
    """An experiment file's text, and what its reader still has to do."""
    arguments = [each for each in arguments_of(function, "objective")[0] if each.name != "trial"]
    specs = {each.name: _spec(each, getattr(function, "__globals__", {})) for each in arguments}
    tuned = [each for each in arguments if specs[each.name] is not None]
    if not tuned:
        raise InputError(
            f"{path} has no argument with a number or a boolean as its default, so there is nothing to go by.\n"
            "  Give it some, such as lr=0.01, or run hptune init without a function for an example to edit"
        )
    rest = [each for each in arguments if each not in tuned]
    unfilled = [each.name for each in rest if each.default is each.empty and each.name not in ("params", "data")]
    unfilled = [name for name in unfilled if name not in ("config", "cfg") or name != arguments[0].name]
    metric = _metric(function)
    direction, other = (
        ("maximize", "minimize")
        if _named(metric, _SCORES) and not _named(metric, _LOSSES)
        else ("minimize", "maximize")
    )
    lines = [f"objective: {path}", "", f"# Confirm this: if the opposite is better, write {other}."]
    lines += [f"{direction}: {metric if metric.isidentifier() else _flow(metric)}", ""]
    lines += ["# Ranges around the function's defaults. Widen, narrow or delete them.", "space:"]
    lines += [f"  {each.name}: {_flow(specs[each.name])}" for each in tuned]
    if kept := [each.name for each in rest if each.default is not each.empty]:
        lines.append(f"  # Left at their defaults: {', '.join(kept)}. To tune one, add name: [first, second]")
    start = [each for each in tuned if each.default is not each.empty]
    start = [each for each in start if isinstance(specs[each.name], dict) or each.default in specs[each.name]]
    if start:
        lines += ["", "# Today's settings run first, so that the result shows the gain over them.", "start:"]
        lines += [f"  {'-' if each is start[0] else ' '} {each.name}: {_flow(each.default)}" for each in start]
    todo = f"Confirm its direction ({direction}: {metric})"
    if unfilled:
        lines += ["", "# These have no default. Give each a value, or move it to space.", "args:"]
        lines += [f"  {name}:" for name in unfilled]
        todo += f", give values for {', '.join(unfilled)}"
    if any(each.name == "data" and each.default is each.empty for each in rest):
        lines += ["", "# Name a function that returns the `data` argument.", "setup:"]
        todo += ", name the setup function that loads data"
    lines += [
        "",
        "# Trials in all. Raise it and run again to go on.",
        "budget: 30",
        "# workers: 4",
        "# timeout: 30m",
    ]
    return "\n".join(lines) + "\n", todo


def scaffold(objective: str | None, output: Path) -> str:
    """Write the file, and say what to do next."""
    example = output.with_name("objective.py")
    for path in [output] if objective else [output, example]:
        if path.exists():
            mend = (
                "Choose another name with --output" if path == output else "Name its function: hptune init objective.f"
            )
            raise InputError(f"{path} exists, and init overwrites nothing. {mend}")
    if not objective:
        _create(example, EXAMPLE)
    dotted = objective or "objective.evaluate"
    if not re.fullmatch(r"[\w.-]+[.:][\w.]+", dotted) or re.search(r"\.py\b", dotted):
        raise InputError(f"'{dotted}' is not a dotted path. For evaluate() in train.py, write train.evaluate")
    function = import_callable(dotted, [str(output.absolute().parent), str(Path.cwd())], "objective")
    text, todo = describe_function(dotted, function)
    _create(output, text)
    return f"Wrote {output}{'' if objective else f' and {example}'}. {todo}, then: hptune run {output}"


def _create(path: Path, text: str) -> None:
    with path.open("x", encoding="utf-8") as file:
        file.write(text)
