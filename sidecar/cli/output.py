"""Results go to standard output, or to the files named by --output and --report."""

import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from sidecar.cli.streams import show
from sidecar.errors import SettingsError
from sidecar.formats.io.guard import check_writable
from sidecar.formats.io.text import write_text
from sidecar.reports.blocks import Report

FORMATS = {
    ".txt": "table",
    ".json": "json",
    ".md": "markdown",
    ".csv": "csv",
    ".xml": "junit",
    ".html": "html",
}


class Outputs:
    """The main output and the further reports of a command, each with its format."""

    def __init__(self, formats: Sequence[str], arguments: Mapping[str, Any]) -> None:
        self._formats = {extension: name for extension, name in FORMATS.items() if name in formats}
        output, folder = (
            Path(arguments[name]) if arguments.get(name) else None for name in ("output", "out")
        )
        reports = [Path(path) for path in arguments.get("report") or ()]
        self._wanted = [(arguments.get("format") or self._format_of(output) or "table", output)]
        self._wanted += [(self._format_of(path), path) for path in reports]
        pages = [("html", folder / "index.html")] if folder else []
        files = [(format, path) for format, path in (*self._wanted, *pages) if format and path]
        self._earlier = [(format, path, _stamp(path)) for format, path in files if _stamp(path)]

    def check(self) -> None:
        """Refuse before any search what could not be written after it."""
        for format, path in self._wanted:
            if not format:
                raise SettingsError(
                    f"cannot tell the format of {path}: end it in one of {', '.join(self._formats)}"
                )
            if path:
                check_writable(path)

    def show(self, report: Report) -> None:
        """Each output is tried, even if one before it fails."""
        with ExitStack() as each:
            for format, path in reversed(self._wanted):
                each.callback(emit, report, format, path)
        if report.sentence and self._wanted[0] != ("table", None):
            logging.getLogger(__name__).info(report.sentence)

    @property
    def stale(self) -> list[tuple[str, Path]]:
        """The reports that an earlier run left, and that this one has not replaced."""
        return [(format, path) for format, path, stamp in self._earlier if _stamp(path) == stamp]

    def _format_of(self, path: Path | None) -> str:
        return self._formats.get(path.suffix.lower(), "") if path else ""


def _stamp(path: Path) -> tuple[int, int] | None:
    """What tells a file from the one that replaces it."""
    with suppress(OSError):
        if path.is_file():
            return path.stat().st_ino, path.stat().st_mtime_ns
    return None


def emit(report: Report, format: str = "table", output: Path | None = None) -> None:
    from sidecar.reports.render import render

    if output:
        write_text(output, render(report, format))
    else:
        show(render(report, format, on_terminal=True, colour=sys.stdout.isatty()))
