"""Keeps secrets in `args` out of a page. Nothing marks a secret, so all text that is not plainly harmless is one."""

import json
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from hptune.storage.results import Results
from hptune.values import is_number

_SECRET_NAME = re.compile(
    r"secret|passw|passph|\bcred|private|bearer|(token|keys?|auth|authorization|cookie|login|pwd?|\b(pass|pin))( \d+)?$"
)
_PLAIN = re.compile(r"[a-z]{1,12}|.{0,5}")
_SHORTEST = 4  # characters, for a secret to be sought in other text
_TELLING = 12  # characters, for a part of a secret to give it away


class Mask:
    """`args` is the experiment's, with `<args.name>` for each secret. A call puts the same in any other text."""

    def __init__(self, results: Results) -> None:
        self._derived = {name for name, spec in results.settings.space.items() if spec.get("type") == "derived"}
        self._labels: dict[str, str] = {}  # by pattern
        self.args = {name: self._masked(value, name) for name, value in results.settings.args.items()}
        self._patterns = [re.compile(pattern) for pattern in sorted(self._labels, key=len, reverse=True)]

    def __call__(self, text: str) -> str:
        for pattern in self._patterns:
            if pattern.search(text):
                text = pattern.sub(self._labels[pattern.pattern].replace("\\", r"\\"), text)
        return text

    def parameter(self, name: str, text: str) -> str:
        """Only a formula can have put a secret in a parameter's value."""
        return self(text) if name in self._derived else text

    def _masked(self, value: Any, name: str) -> Any:
        if isinstance(value, dict):
            return {key: self._masked(item, f"{name}.{key}") for key, item in value.items()}
        if isinstance(value, list):
            return [self._masked(item, name) for item in value]
        if not self._is_secret(value, name):
            return value
        label = f"<args.{name}>"
        self._labels |= dict.fromkeys(_patterns(str(value)), label)
        return label

    def _is_secret(self, value: Any, name: str) -> bool:
        if _SECRET_NAME.search(re.sub(r"[\W_]+", " ", name.lower())):
            return isinstance(value, str) or is_number(value)
        if not isinstance(value, str):
            return False
        return not (_PLAIN.fullmatch(value) or os.path.exists(value))


def _patterns(secret: str) -> Iterator[str]:
    """The ways in which a program may print it: as it is, quoted, cut short, or only its token or a URL's password."""
    spellings = {secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, safe="")}
    spellings.update(re.findall(r"://[^/:@]*:([^/]+)@", secret))
    yield from (re.escape(spelling) for spelling in spellings if len(spelling) >= _SHORTEST)
    for part in re.findall(rf"[\w+-]{{{_TELLING},}}", secret):
        yield re.escape(part[:_TELLING]) + r"[\w+-]*"
