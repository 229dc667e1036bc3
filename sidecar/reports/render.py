"""A report as text in a named format."""

import msgspec

from sidecar.reports.blocks import Report


def render(report: Report, format: str, *, interactive: bool = False) -> str:
    if format == "json":
        return msgspec.json.encode(report.json()).decode() + "\n"
    if format == "table":
        from sidecar.reports import terminal

        return terminal.draw(report.blocks(), interactive=interactive)
    if format == "markdown":
        from sidecar.reports import markdown

        return markdown.draw(report.blocks())
    text: str = getattr(report, format)()
    return text
