"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable

from sidecar.reports.blocks import Block, Line, Table
from sidecar.wording import printable

MARKUP = re.compile(r"[\\`*_\[\]<>|~&#$!]|^[-+=]|(?<=^\d)[.)](?= )")
# A backslash does not stop a mention, a reference or a bare link; a word joiner inside it does.
AUTOMATIC_LINKS = re.compile(r"@(?=\D|\d+[^\W\d])|#(?=\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)


def draw(blocks: Iterable[Block]) -> str:
    return "\n\n".join(_line(block) if isinstance(block, Line) else _table(block) for block in blocks) + "\n"


def unlinked(text: str) -> str:
    return AUTOMATIC_LINKS.sub("\\g<0>\u2060", text)


def escape(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", unlinked(" ".join(printable(text).split())))


def _line(line: Line) -> str:
    return f"**{escape(line.text)}**" if line.tone in ("good", "bad") else escape(line.text)


def _table(table: Table) -> str:
    alignment = [":--" if position < table.labels else "--:" for position in range(len(table.columns))]
    rows = [map(escape, table.columns), alignment, *(map(escape, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"#### {escape(table.title)}\n\n{grid}" if table.title else grid
