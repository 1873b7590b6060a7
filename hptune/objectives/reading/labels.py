"""A label is the words that say which quantity a value is: `train` in `12:00:01 train loss=0.1`.

Labels only keep series apart. They never say which one counts.
"""

import re
from collections.abc import Mapping

from hptune.inputs.observer.hptune_trackers import SUMMARY

__all__ = ["AGAIN", "SUMMARY", "label_of", "label_of_heading", "label_of_row", "splits_in"]

AGAIN = "(second value)"  # ends the label of a further value for the same step
_SPLITS = "train|training|val|valid|validation|eval|evaluation|dev|test|testing"
# These vary in lines that are otherwise alike: with the clock and the speed, or as the value of a flag.
_INCIDENTAL = re.compile(
    r"mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm"
    r"|(?:day|hour|hr|minute|min|second|sec)s?|[dhms]|[muµ]s|it|[kmg]i?b|nan|inf|true|false|yes|no|none"
)
_WORD = re.compile(r"\b[^\W\d]++\b")
_SPLIT = re.compile(rf"(?<![a-z])(?:{_SPLITS})(?![a-z])")
# As in (val), split=val, on the val set, or val at the end; not where it begins another name, as in (val acc: 0.9).
_SPLIT_AFTER = re.compile(
    rf"""(?:[(\[=:|] ?["']?|\bon (?:the )?| (?=\w++$))({_SPLITS})\b(?!/| ?\w*+ ?[=:]| \w++ [-\d])"""
)
_HEADING_SPLIT = re.compile(r"\b(train|val(?=id|\b)|eval|test|dev\b|held|hold)")
_HEADING_STEMS = ("train", "val", "test", "dev", "held", "hold")  # a quick test for the same
_VALUES = re.compile(r"\d\.\d|[=:] ?\d|[|│].*[|│].*[|│]")  # or a row of a table
_CELL = re.compile(rf"(?:{_SPLITS})(?:[_ -]\w{{1,10}})?|best|final|total|mean|average|sum", re.IGNORECASE)
MAX_HEADING_WORDS = 5


def splits_in(text: str) -> str:
    """The words such as `train` and `val`."""
    return " ".join(_SPLIT.findall(text.lower()))


def label_of(before: str, after: str = "") -> str:
    """The words before the name, and a word such as `val` after the value."""
    before = before.lower()
    words = [word for word in _WORD.findall(before) if not _INCIDENTAL.fullmatch(word)]
    return " ".join(dict.fromkeys([*words, *_SPLIT.findall(before), *_SPLIT_AFTER.findall(after[:200].lower())]))


def label_of_row(row: Mapping[str, object]) -> str:
    """For JSON and CSV: the values such as `val`."""
    return " ".join([value for value in row.values() if type(value) is str and _CELL.fullmatch(value)])


def label_of_heading(line: str) -> str | None:
    """For the lines that stand under one such as `Validating...`. None if it is no heading."""
    if (line := line[-200:].lower()).endswith("best iteration is:"):  # under which LightGBM repeats its best round
        return SUMMARY
    if any(map(line.__contains__, _HEADING_STEMS)) and not _VALUES.search(line):
        splits = _HEADING_SPLIT.findall(line)
        if splits and len(_WORD.findall(line)) <= MAX_HEADING_WORDS:
            return " ".join(splits)
    return "" if line.endswith((":", "{")) or line.lstrip("-=# ").startswith("epoch") else None
