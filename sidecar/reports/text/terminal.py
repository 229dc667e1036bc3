"""Blocks drawn for a terminal or a log."""

from collections.abc import Iterable
from io import StringIO

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from sidecar.reports.blocks import Block, Line, Table
from sidecar.wording import printable

STYLES = {"plain": "", "good": "bold green", "bad": "bold red", "warning": "yellow", "quiet": "dim"}
LOG_WIDTH = 160


def draw(blocks: Iterable[Block], *, interactive: bool = False) -> str:
    text = StringIO()
    console = Console(file=text, force_terminal=interactive, width=None if interactive else LOG_WIDTH)
    after_table = False
    for position, block in enumerate(blocks):
        if position and (after_table or isinstance(block, Table)):
            console.print()
        if isinstance(block, Line):
            console.print(Text(printable(block.text), STYLES[block.tone]), soft_wrap=True)
        else:
            _draw_table(console, block)
        after_table = isinstance(block, Table)
    # Not `splitlines`, which would let a line separator in a query start a line of the log.
    return "\n".join(line.rstrip() for line in text.getvalue().split("\n"))


def _draw_table(console: Console, table: Table) -> None:
    if table.title:
        console.print(Text(printable(table.title), "bold"), soft_wrap=True)
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, column in enumerate(table.columns):
        is_label = position < table.labels
        grid.add_column(Text(printable(column)), justify="left" if is_label else "right", overflow="fold")
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    console.print(grid)
