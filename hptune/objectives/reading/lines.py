"""A stream of bytes as the lines that a terminal would be left with."""

import re

from hptune.values import as_displayed

MAX_LINE = 1_000_000  # bytes; a longer line keeps its end
_BAR_END = re.compile(r"\[\d[\d:]++[<,][^\[\]\n/]*+/[^\[\]\n]*+\](?=\S)")  # as in [00:01<00:02, 9.1it/s]
# tqdm draws an inner bar with a newline, its text and a move up. It ends the bar by blanking it in the same way.
_UP, _BLANKED = b"\x1b[A", re.compile(rb"\r ++\x1b\[A")


class Lines:
    """No colours, and only a progress bar's last redraw."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, chunk: bytes) -> list[str]:
        """An empty chunk ends the stream."""
        data = self._rest + (chunk or b"\n")
        if _UP[0] in data:
            data = _BLANKED.sub(b"\n", data).replace(_UP + b"\n", b"\r")
        whole, _, rest = data.rpartition(b"\n")
        self._rest = b"\r".join(rest.rsplit(b"\r", 4)[-4:])[-MAX_LINE:]
        text = as_displayed(whole)
        lines = map(_after_bar, text.split("\n")) if "[" in text and _BAR_END.search(text) else text.split("\n")
        return list(filter(None, map(str.strip, lines)))


def _after_bar(line: str) -> str:
    """What is printed while tqdm's bar is running follows the bar on its line."""
    bar = _BAR_END.search(line, 0, 2000) if "]" in line else None
    return line[bar.end() :] if bar else line
