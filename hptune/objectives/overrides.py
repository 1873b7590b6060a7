"""Values in the grammar of Hydra's overrides."""

import re
from typing import Any

from hptune.values import spell

_KEYWORD = re.compile("true|false|null|inf|nan", re.IGNORECASE)
_ESCAPED = re.compile(r"[\\()\[\]{}:=, \t]")


def override(value: Any) -> str:
    """What follows `name=`. Raises ValueError for a key that the grammar cannot hold."""
    if isinstance(value, list):
        return f"[{','.join(map(override, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_key(key)}:{override(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str) or (re.fullmatch(r"[A-Za-z_/][\w./-]*", value, re.ASCII) and _is_text(value)):
        return spell(value)
    # Backslashes count as escapes only before a quote, the closing one included.
    return "'" + re.sub(r"(\\*)('|\Z)", lambda match: 2 * match[1] + (match[2] and "\\'"), value) + "'"


def _is_text(word: str) -> bool:
    """Whether Hydra reads it as text without quotes."""
    try:
        float(word)
    except ValueError:
        return not _KEYWORD.fullmatch(word)
    return False


def _key(key: str | int) -> str:
    if isinstance(key, int):
        return str(key)
    if not (_is_text(key) and re.fullmatch(r"[\w/+.$%*@?|-]+", _ESCAPED.sub("_", key), re.ASCII)):
        raise ValueError(f"Hydra's overrides cannot quote a key, so the key '{key}' would not arrive as that text")
    return _ESCAPED.sub(r"\\\g<0>", key)
