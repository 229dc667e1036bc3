"""The commands that get results graded."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, COUNT, OUTPUT, argument, option, path
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


@command(
    argument("systems", "Systems or run files. Default: all systems but those that use marks.", nargs=-1),
    path("--output -o", "The file of ratings to write, such as a .csv or .xlsx.", required=True),
    option("--top", "How many results of each query to pool.", type=COUNT, default=10),
    option("--limit", "Take at most N unjudged pairs, the highest ranked first.", type=COUNT),
    path("--fill", "Grade the blanks of this sheet instead.", "SHEET"),
    *options.SOURCES,
    options.ENCODING,
    CONFIG,
    formats=TEXT,
)
def judge(
    project: "Project", systems: Sequence[str], output: Path, top: int, limit: int | None, fill: Path | None
) -> Report:
    """Grade the unjudged top results with the model of `[judge]`. Without one, write a blank sheet."""
    from sidecar.experiments.judge import judge

    return judge(project, systems, output, top=top, limit=limit, fill=fill)


@command(
    argument(
        "files", "Files of ratings. Default: the judgments, and the stored ratings.", type=Path, nargs=-1
    ),
    path("--disputes", "Write a sheet of the pairs on which people differ."),
    path("--export", "Add the ratings that the history stores to this file."),
    options.URL,
    options.QUERIES,
    *options.TABLES,
    CONFIG,
    OUTPUT,
    formats=TEXT,
)
def ratings(project: "Project", files: Sequence[Path], disputes: Path | None, export: Path | None) -> Report:
    """Show who rated how much, how raters agree, and where they differ."""
    from sidecar.experiments.ratings import ratings

    return ratings(project, files, disputes=disputes, export=export)
