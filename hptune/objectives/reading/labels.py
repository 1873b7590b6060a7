"""A label is the words that say which quantity a value is: `train` in `12:00:01 train loss=0.1`."""

import re
from collections.abc import Iterable

SUMMARY = "(summary)"  # begins the label of the line in which LightGBM repeats its best round

_SPLITS = "train|training|val|valid|validation|eval|evaluation|dev|test|testing"
# These vary with the clock and the speed in lines that are otherwise alike.
_TIME_WORDS = set(
    "mon tue wed thu fri sat sun jan feb mar apr may jun jul aug sep oct nov dec am pm".split()  # noqa: SIM905
) | {"day", "days", "h", "m", "min", "s", "ms", "us", "it", "nan", "inf"}

_WORD = re.compile(r"\b[^\W\d]++\b")
_SPLIT = re.compile(rf"(?<![a-z])(?:{_SPLITS})(?![a-z])")
_SPLIT_AFTER = re.compile(rf"""(?:[(\[=:|] ?["']?|\bon (?:the )?)({_SPLITS})\b(?!/| ?\w*+ ?[=:]| \w++ [-\d])""")
_CELL = re.compile(rf"{_SPLITS}|best|final|total|mean|average|sum", re.IGNORECASE)
_STEPS = re.compile(r"epoch|step|iter|round|fold|batch|update|episode")


def label_of(before: str, after: str = "") -> str:
    """The words before the name, and a word such as `val` after the value."""
    before = before.lower()
    words = [word for word in _WORD.findall(before) if word not in _TIME_WORDS]
    return " ".join(dict.fromkeys([*words, *_SPLIT.findall(before), *_SPLIT_AFTER.findall(after[:200].lower())]))


def label_of_row(values: Iterable[object]) -> str:
    """For JSON and CSV: the values such as `val`."""
    return " ".join([value for value in values if type(value) is str and _CELL.fullmatch(value)])


def label_of_heading(line: str) -> str:
    """For the lines that stand under one such as `Validation:`."""
    if line.endswith("Best iteration is:"):
        return SUMMARY
    return " ".join(_SPLIT.findall(line.lower())) if len(_WORD.findall(line)) <= 2 else ""


def under(heading: str, label: str) -> str:
    return f"{heading} {label}" if heading == SUMMARY else label or heading


def counts_steps(label: str) -> bool:
    return not label or bool(_STEPS.search(label))
