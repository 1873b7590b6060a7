"""The metrics in a program's output."""

import json
import re
from contextlib import suppress

from hptune.objectives.reporter import TrialError
from hptune.results.trial import Metrics

MAX_LINE = 1_000_000  # bytes; a longer line keeps its end
MAX_NAMES = 200

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# A unit may follow. Digits after a comma, point, colon or dash make it something else: 1,000, 0,5, 1.2.3, 12:30.
_NUMBER = r"([-+]?(?>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|infinity|inf)\b))(?![,.:_x-]\d)"


def _number(text: str) -> float:
    return int(text) if text.isdigit() and len(text) < 19 else float(text)


class Lines:
    """Splits a stream into lines as a terminal would leave them: no colours, and only a bar's last redraw."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> list[str]:
        """An empty chunk ends the stream."""
        *lines, rest = (self._rest + (chunk or b"\n")).split(b"\n")
        self._rest = rest[rest.rstrip(b"\r").rfind(b"\r") + 1 :][-MAX_LINE:]
        texts = (line.rstrip(b"\r").rpartition(b"\r")[2].decode(errors="replace") for line in lines)
        return [text for line in texts if (text := _ESCAPES.sub("", line).strip())]


class Parser:
    """Gathers lines into steps. A line with the metric is a step; other names join the step that they belong to."""

    def __init__(self, metric: str, needs: list[str]) -> None:
        self.metric = metric
        self.step: Metrics | None = None  # the latest, which later lines may still add to
        self.names: dict[str, None] = {}
        self.error_names: dict[str, None] = {}
        self._needs, self._json_only, self._last_line = needs, False, ""
        self._early: Metrics = {}  # the latest values of the names that a program prints ahead of the metric
        self._since: Metrics = {}
        spaced = "".join(f"{re.escape(name)}|" for name in needs if not re.fullmatch(r"[\w./@-]+", name))
        name = rf"(?<![\w./@-])({spaced}[^\W\d][\w./@-]*+)"
        self._pair = re.compile(rf"""{name}["']?\s*+[=:]\s*+(?:[\w.]++\()?{_NUMBER}""")

    def _read(self, line: str, strict: bool = True) -> tuple[Metrics, bool]:
        """A line's metrics, and whether it is JSON."""
        if line[0] == "{":
            with suppress(ValueError, RecursionError):
                return json.loads(line), True
        found: Metrics = {}
        for name, text in self._pair.findall(line) if "=" in line or ":" in line else ():
            if strict and name == self.metric and found.get(name, text) != text and not self._json_only:
                raise TrialError(f"'{name}' has two values in one line. Give each its own name: {line[:200]}")
            found[name] = text
        return {name: _number(text) for name, text in found.items()}, False

    def note_error_line(self, line: str) -> None:
        if len(self.error_names) < MAX_NAMES:
            self.error_names |= dict.fromkeys(self._read(line, strict=False)[0])

    def feed(self, line: str) -> bool:
        """Whether the line is a new step."""
        found, is_json = self._read(line)
        self._last_line = line
        if self._json_only and not is_json:
            return False
        if len(self.names) < MAX_NAMES:
            self.names |= dict.fromkeys(found)
        found = {name: value for name, value in found.items() if name in self.names or name in self._needs}
        if is_json and str(found.get("status")).lower() in ("fail", "failed"):
            raise TrialError(f"the command reported status: fail: {line[:200]}")
        if self.metric in found:
            self.step = found if is_json and not self._json_only else self._early | found
            self._json_only, self._since = is_json, {}
            self._early = {name: self.step[name] for name in self._early if name in self.step}
            return True
        for name, value in found.items():
            if self.step is None or name in self._early:
                self._early[name] = self._since[name] = value
            else:
                self.step[name] = value
        return False

    def finish(self, bare: bool) -> Metrics | None:
        """At the end of the output: the result of a program that printed no step. `bare` allows a bare number."""
        if self.step is not None:
            self.step.update(self._since)
            return None
        if bare and re.fullmatch(_NUMBER, self._last_line):
            return self._early | {self.metric: _number(self._last_line)}
        if self.metric == "seconds":
            return self._early
        seen = f"On standard output: {', '.join(self.names) or 'no names'}."
        if self.error_names:
            seen += f" On standard error, which does not count: {', '.join(self.error_names)}."
        raise TrialError(f"the command never printed '{self.metric}'. {seen} Print a line such as {self.metric}=0.5")
