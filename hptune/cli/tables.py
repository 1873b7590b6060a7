"""Tables for the terminal."""

from collections.abc import Sequence

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.table import Table

from hptune.cli.terminal import console
from hptune.storage.results import Results
from hptune.storage.table import ranked_table
from hptune.storage.trial import Trial
from hptune.values import brief, printable

MAX_CELL = 30
GAP = 3


def _cell(text: str) -> str:
    text = " ".join(printable(text[:1000]).split())
    return text if cell_len(text) <= MAX_CELL else set_cell_size(text, MAX_CELL - 1) + "…"


def print_table(rows: Sequence[Sequence[str]], bold_rows: int = 0, bold_columns: int = 0) -> None:
    """The first row is the header. The bold columns follow the first, which labels the rows."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(rows[0]):
        style = "bold green" if 0 < index <= bold_columns else ""
        table.add_column(printable(name), justify="right" if index else "left", overflow="fold", style=style)
    for index, row in enumerate(rows[1:]):
        table.add_row(*map(printable, row), style="bold green" if index < bold_rows else None)
    console().print(table)


def print_ranking(results: Results, trials: list[Trial], every: bool = False) -> None:
    """A row for each trial. If too wide, a column for each of the first few, or for `every` one in blocks."""
    header, *values = ranked_table(results, trials, absent="-")
    header[1] = "trial"
    digits = [
        6 if column < 2 + len(results.goal.metrics) else 2 if name == "stderr" else 4
        for column, name in enumerate(header)
    ]
    rows = [list(map(_cell, map(brief, row, digits))) for row in values]
    width, leaders = console().width, len(results.leaders)
    if _width([header, *rows]) <= width:
        return print_table([header, *rows], bold_rows=leaders)
    while rows:
        fit = 1
        while fit < len(rows) and _width(list(zip(header, *rows[: fit + 1], strict=True))) <= width:
            fit += 1
        print_table(list(zip(header, *rows[:fit], strict=True)), bold_columns=leaders)
        rows, leaders = rows[fit:] if every else [], leaders - fit


def _width(rows: Sequence[Sequence[str]]) -> int:
    return sum(max(map(cell_len, column)) + GAP for column in zip(*rows, strict=True)) - GAP
