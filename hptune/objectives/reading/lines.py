"""A stream of bytes as the lines that a terminal would be left with."""

import re

from hptune.values import as_displayed

MAX_LINE = 1_000_000  # bytes; a longer line keeps its end

_BAR_END = re.compile(r"\| [^\[|]*+\[[^\[\]]*+\](?=\S)")


class Lines:
    """No colours, and only a progress bar's last redraw."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> list[str]:
        """An empty chunk ends the stream."""
        whole, _, rest = (self._rest + (chunk or b"\n")).rpartition(b"\n")
        self._rest = rest[rest.rstrip(b"\r").rfind(b"\r") + 1 :][-MAX_LINE:]
        text = as_displayed(whole)
        lines = map(_after_bar, text.split("\n")) if "%|" in text else text.split("\n")
        return list(filter(None, map(str.strip, lines)))


def _after_bar(line: str) -> str:
    """What is printed while tqdm's bar is running follows the bar on its line."""
    bar = _BAR_END.search(line, start) if (start := line.find("%|")) >= 0 else None
    return line[bar.end() :] if bar else line
