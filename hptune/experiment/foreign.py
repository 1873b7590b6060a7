"""Other tools' files and spellings, which must not pass for an experiment or a constant."""

import re
from typing import Any

_OWN = {"objective", "command", "minimize", "maximize", "budget", "parameters", "params", "search_space"}
_RANGES = (
    r"\w*(?:uniform|normal|range|linspace|logspace|geomspace|randint|randn|choice|interval|grid_search)|suggest_\w+"
)
_CALL = re.compile(rf"(?:\w+\.)*(?:{_RANGES}|Real|Integer|Categorical|(?:int|tag|sort)(?=\(\w*(?:\(|log)))\(.*")
_NUMBER = r"-?[0-9.]*[0-9](?:[eE][-+]?[0-9]+)?"
_SPAN = re.compile(rf"({_NUMBER}) ?(?:\.\.\.?| to | - ) ?({_NUMBER})")
_FORMULA = re.compile(r"[\w.]+(?: ?\*\* ?-?| (?://|[*/+]) )[\w.]+|[0-9.]+\^-?[0-9]+")


def other_format(data: dict[str, Any], name: str) -> str | None:
    """A line for a file that is another tool's."""
    if "space" in data:
        return None
    specs = data["parameters"].values() if isinstance(data.get("parameters"), dict) else []
    if specs and ({"method", "program"} & data.keys() or not {"objective", "minimize", "maximize"} & data.keys()):
        return f"this is a W&B sweep. To write an experiment from it, run: hptune import {name}"
    is_nni_space = any(isinstance(spec, dict) and "_type" in spec for spec in data.values())
    if is_nni_space or {"searchSpace", "searchSpaceFile", "searchSpacePath", "trialCommand"} & data.keys():
        return "this is an NNI file. Start with hptune init train.py; docs/migrating.md has each _type's spelling here"
    if {"defaults", "hydra"} & data.keys():
        return "this is a Hydra config. To write an experiment for its app, run: hptune init train.py"
    if len(data) > 1 and not data.keys() & _OWN:
        fix = "If it is the config of a Hydra app, run: hptune init train.py. Any other goes under config: in one"
        return f"this is no experiment, since it has no objective, command or space. {fix}"
    return None


def not_a_constant(text: str) -> str | None:
    """The right spelling, if unquoted text looks like a range, a reference or a formula."""
    if len(text) > 500:
        return None
    if _CALL.fullmatch(text) or _SPAN.fullmatch(text):
        fix = f"For a range, write {_range(text)}"
    elif reference := re.search(r"\$\{([^}]*)", text):
        fix = f"To use another parameter's value, write {{type: derived, value: {reference[1]}}}"
    elif re.fullmatch(rf"\(\s*{_NUMBER}\s*,[-+.,\deE\s]*\)", text):
        fix = f"YAML has no tuples, so write [{text[1:-1].rstrip(', ')}], inside the list of choices"
    elif _FORMULA.fullmatch(text):
        fix = f"To compute it, write {{type: derived, value: {text.replace('^', '**')}}}"
    else:
        return None
    return f'{text} would be passed on as text. {fix}; for the text, write "{text}"'


def _range(text: str) -> str:
    low, high = [*re.findall(rf"(?<![\w]){_NUMBER}", text.replace("..", " ")), "...", "..."][:2]
    if re.search("choice|grid_search|Categorical", text):
        return "a list, such as [a, b]"
    if "normal" in text:
        return f"{{type: {'lognormal' if 'log' in text else 'normal'}, mu: {low}, sigma: {high}}}"
    whole = low.isdigit() and high.isdigit()
    if whole and re.search(r"range\(", text):
        high = str(int(high) - 1)
    kind = "loguniform" if "log" in text else "int" if whole and "uniform" not in text else "uniform"
    return f"{{type: {kind}, low: {low}, high: {high}}}"
