"""Results go to standard output or to the file named by --output."""

import sys
from pathlib import Path

from sidecar.reports.blocks import Report


def emit(report: Report, format: str, output: Path | None = None) -> None:
    from sidecar.formats.atomic import replacing
    from sidecar.reports.render import render

    if output is None:
        sys.stdout.write(render(report, format, interactive=sys.stdout.isatty()))
        return
    with replacing(output) as scratch:
        scratch.write_text(render(report, format), encoding="utf-8", newline="")
