"""The commands that look inside a system: one search, and why search fails."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, COUNT, OUTPUT, REPORT, argument, flag, option, path
from sidecar.errors import InputError, SettingsError
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


@command(
    argument("text", "The query."),
    option("--system -s", "Default: the first."),
    option("--relevant", "Mark as relevant. Repeatable.", metavar="ID", multiple=True),
    option("--not-relevant", "Mark as not relevant.", metavar="ID", multiple=True),
    option("--depth", "How many results to show.", type=COUNT, default=10),
    option(
        "--param",
        "A parameter of the query, as text or JSON. Repeatable.",
        metavar="NAME=VALUE",
        multiple=True,
    ),
    flag("--explain", "Show the request, its tokens and the scores."),
    flag("--request", "Print only the rendered request, as JSON."),
    options.URL,
    CONFIG,
    OUTPUT,
    formats=TEXT,
)
def search(
    project: "Project",
    text: str,
    system: str | None,
    relevant: Sequence[str],
    not_relevant: Sequence[str],
    depth: int,
    param: Sequence[str],
    explain: bool,
    request: bool,
) -> Report:
    """Run one query, and show the terms that feedback added."""
    from sidecar.model import Mark, Query

    params = dict(map(_named_value, param))
    if explain or request:
        from sidecar.diagnosis.report import RequestReport
        from sidecar.experiments.diagnose import explain_search, rendered_request

        if relevant or not_relevant:
            raise SettingsError(
                "--explain and --request take no marks: leave out --relevant and --not-relevant"
            )
        query = Query(text, text, params)
        if request:
            return RequestReport(rendered_request(project, query, system))
        return explain_search(project, query, system, depth)
    from sidecar.experiments.search import search
    from sidecar.reports.search import SearchReport

    marks = Mark.assemble(relevant=relevant, not_relevant=not_relevant)
    return SearchReport(search(project, text, system, marks=marks, size=depth, params=params))


def _named_value(given: str) -> tuple[str, object]:
    name, equals, value = given.partition("=")
    if not (name and equals):
        raise InputError(f"--param {given!r} must be NAME=VALUE, such as market=uk")
    try:
        return name, msgspec.json.decode(value)
    except (ValueError, RecursionError):
        return name, value


@command(
    argument("system", "The system to diagnose."),
    option("--query", "Tell the whole story of this one query.", metavar="TEXT"),
    option("--metric -m", "Default: the gate's."),
    option("--max-queries", "Diagnose a sample of at most this many queries.", type=COUNT, default=2000),
    path("--synonyms", "Write the suggestions as synonyms."),
    *options.SCORING,
    CONFIG,
    OUTPUT,
    REPORT,
    formats=(*TEXT, "html"),
)
def diagnose(
    project: "Project",
    system: str,
    query: str | None,
    metric: str | None,
    max_queries: int,
    synonyms: Path | None,
) -> Report:
    """Say why relevant documents miss the first page, and what would fix it."""
    from sidecar.experiments.diagnose import diagnose, diagnose_query

    if query is None:
        return diagnose(project, system, metric, max_queries=max_queries, synonyms=synonyms)
    if synonyms:
        raise SettingsError("synonyms come from all the judged queries: leave out --query or --synonyms")
    return diagnose_query(project, system, query, metric)
