"""A report as text in a named format."""

import msgspec

from sidecar.reports.blocks import Block, Line, Report


def render(report: Report, format: str, *, on_terminal: bool = False, colour: bool = False) -> str:
    """`on_terminal` means that the reader also sees the warnings, and sees the end of the text first."""
    if format == "json":
        return msgspec.json.encode(report.json()).decode() + "\n"
    if format == "table":
        from sidecar.reports.text import terminal

        return terminal.draw(_blocks(report, "file" if on_terminal else "terminal"), interactive=colour)
    if format == "markdown":
        from sidecar.reports.text import markdown

        return markdown.draw(_blocks(report, "terminal"))
    text: str = getattr(report, format)()
    return text


def _blocks(report: Report, left_out: str) -> list[Block]:
    return [block for block in report.blocks() if not (isinstance(block, Line) and block.only == left_out)]
