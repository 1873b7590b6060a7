"""Parameter values: their identity, and their spelling as text."""

import json
import math
import re
from hashlib import blake2b
from typing import Any

import msgspec

Params = dict[str, Any]

MAX_DEPTH = 30
TOO_DEEP = f"nested more than {MAX_DEPTH} deep. Flatten it"

_sorted_json = msgspec.json.Encoder(order="sorted").encode
_POINTLESS = re.compile(r'"(?:\\.|[^"\\])*"|(?<![\d.])(\d+)(?=e)')  # text, or a float's digits without a point
# Control characters other than tab and newline, the marks that reorder text on a screen, and undecodable bytes.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*+[A-Za-z]")


def identity(value: Any) -> bytes:
    """A key that is equal for equal values, and tells 1, 1.0 and true apart. A value keeps it through a log."""
    try:
        encoded = _sorted_json(value)
    except TypeError:  # integer keys sort only as the text that JSON makes of them
        encoded = _sorted_json(json.loads(json.dumps(value)))
    return blake2b(encoded, digest_size=16).digest()


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def plain(value: Any) -> Any:
    """What a parameter may be: what JSON can hold, and mappings with integer keys. Raises ValueError otherwise."""
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | str):  # without its class, such as an enum, which a worker may not have
        return int(value) if isinstance(value, int) else str.__str__(value)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if not isinstance(value, dict):
        raise ValueError(f"should be a finite number, text, boolean, null, list or mapping, not {value!r:.60}")
    if not all(isinstance(key, str) or type(key) is int for key in value):
        raise ValueError(f"a mapping's keys should be text or whole numbers, not {list(value)!r:.60}")
    if len(set(map(str, value))) < len(value):
        raise ValueError("a mapping has one key both as a number and as text. Keep one")
    return {plain(key): plain(item) for key, item in value.items()}


def spell(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_json(value: Any, **layout: Any) -> str:
    """JSON for a program to read. PyYAML takes 1e-05 for text, so that is written 1.0e-05."""
    return _POINTLESS.sub(lambda match: f"{match[1]}.0" if match[1] else match[0], json.dumps(value, **layout))


def brief(value: Any, digits: int = 4) -> str:
    """`spell`, with a float cut to a few digits."""
    return repr(float(f"{value:.{digits}g}")) if isinstance(value, float) else spell(value)


def printable(text: str) -> str:
    """Text in which nothing can act on a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def encodable(text: str) -> str:
    """Without the lone surrogates that JSON cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def as_displayed(output: bytes) -> str:
    """A program's output as a terminal would leave it: without colours, and with a progress bar's last redraw only."""
    if b"\r" in output:
        output = b"\n".join([line.rstrip(b"\r").rpartition(b"\r")[2] for line in output.split(b"\n")])
    return _ESCAPES.sub("", output.decode(errors="replace"))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """A time as an experiment file would write it."""
    if seconds < 60:
        return f"{seconds:.3g}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60:,}h{minutes % 60:02}m"
