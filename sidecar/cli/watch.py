"""The commands that watch search over time."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from click import IntRange

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, COUNT, OUTPUT, Setting, argument, flag, option, path
from sidecar.errors import needs_extra
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


@command(
    path("--out", "Write the report as DIR/index.html.", "DIR", default="report"),
    *options.SOURCES,
    options.METRICS,
    options.DEPTH,
    *options.TRAFFIC,
    CONFIG,
    OUTPUT,
    formats=(*TEXT, "html"),
)
def nightly(project: "Project", out: Path) -> Report:
    """Record tonight's scores, say what changed and why, write the report and notify."""
    from sidecar.nightly.job import nightly

    return nightly(project, out)


@command(
    path("--out", "Write the page as DIR/index.html.", "DIR"),
    flag("--publish", "Send every record to [nightly.publish]."),
    option("--prune-to", "Keep the newest N records.", type=COUNT),
    options.URL,
    CONFIG,
    OUTPUT,
    formats=(*TEXT, "html"),
)
def report(project: "Project", out: Path | None, publish: bool, prune_to: int | None) -> Report:
    """Show the stored history, with no cluster."""
    from sidecar.nightly.stored import maintain, stored_report, write_page

    maintain(project, publish=publish, prune_to=prune_to)
    stored = stored_report(project)
    if out:
        write_page(stored, out)
    return stored


@command(argument("systems", "Default: all that have a regression.", nargs=-1), CONFIG)
def accept(project: "Project", systems: Sequence[str]) -> None:
    """Accept the regression of the last night, which then becomes the baseline of later nights."""
    from sidecar.nightly.stored import accept

    accept(project, systems)


@command(
    Setting("service.host", option("--host", "Default: 127.0.0.1. Others need SIDECAR_SERVICE_TOKEN.")),
    Setting("service.port", option("--port", "Default: 8200. 0 takes a free one.", type=IntRange(0, 65535))),
    options.URL,
    CONFIG,
)
def serve(project: "Project") -> None:
    """Serve search with feedback, rank evaluation, and a page for marking results."""
    with needs_extra("service"):
        from sidecar.service.server import serve

    serve(project)
