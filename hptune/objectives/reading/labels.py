"""A label is the words that say which quantity a value is: `train` in `12:00:01 train loss=0.1`."""

import re
from collections.abc import Iterable

SUMMARY = "(summary)"  # begins the label of the line in which LightGBM repeats its best round

_SPLITS = "train|training|val|valid|validation|eval|evaluation|dev|test|testing"
# These vary with the clock and the speed in lines that are otherwise alike.
_TIME_WORD = re.compile(
    r"mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm"
    r"|(?:day|hour|hr|minute|min|second|sec)s?|[dhms]|[muµ]s|it|[kmg]i?b|nan|inf"
)

_WORD = re.compile(r"\b[^\W\d]++\b")
_SPLIT = re.compile(rf"(?<![a-z])(?:{_SPLITS})(?![a-z])")
# As in (val), split=val, on the val set, or val at the end; not where it begins another name, as in (val acc: 0.9).
_SPLIT_AFTER = re.compile(
    rf"""(?:[(\[=:|] ?["']?|\bon (?:the )?| (?=\w++$))({_SPLITS})\b(?!/| ?\w*+ ?[=:]| \w++ [-\d])"""
)
_CELL = re.compile(rf"(?:{_SPLITS})(?:[_ -]\w{{1,10}})?|best|final|total|mean|average|sum", re.IGNORECASE)
_STEPS = re.compile(r"epoch|step|iter|round|fold|batch|update|episode")


def label_of(before: str, after: str = "") -> str:
    """The words before the name, and a word such as `val` after the value."""
    before = before.lower()
    words = [word for word in _WORD.findall(before) if not _TIME_WORD.fullmatch(word)]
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
