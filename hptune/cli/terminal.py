"""Where text goes: results to standard output, messages to standard error, and neither as markup or escape codes."""

import sys
from typing import TYPE_CHECKING

from hptune.values import printable

if TYPE_CHECKING:
    from rich.console import Console


def out(text: str = "") -> None:
    print(printable(text), flush=True)


def err(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def console(stderr: bool = False) -> "Console":
    """Rich's console, which honours NO_COLOR and the terminal's width."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
