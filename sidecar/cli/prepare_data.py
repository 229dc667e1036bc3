"""The commands that prepare queries and judgments."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from click import Choice

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, SEED, Setting, argument, option, path
from sidecar.cli.streams import show
from sidecar.errors import SettingsError
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


@command(
    *options.LOGS,
    path("--output -o", "Write judgments to this file."),
    path("--judgments", "People's judgments to merge. Theirs win.", multiple=True),
    path("--queries", "Judge only the queries of this file."),
    option("--feedback", "Instead, test on later sessions the clicks of earlier ones.", metavar="SYSTEM"),
    Setting(
        "logs.model",
        option("--model", "Click model. Default: pbm or coec.", type=Choice(["pbm", "sdbn", "coec"])),
    ),
    Setting("logs.prior", option("--prior", "Weight of the prior, in looks. Default: 2.", type=float)),
    Setting(
        "logs.min_evidence",
        option("--min-evidence", "Looks or clicks that a pair needs. Default: 5.", type=float),
    ),
    CONFIG,
    formats=(*TEXT, "csv"),
)
def clicks(
    project: "Project",
    output: Path | None,
    judgments: Sequence[Path],
    queries: Path | None,
    feedback: str | None,
) -> Report:
    """Infer judgments and usability figures from interaction logs."""
    from sidecar.experiments.clicks import study_clicks, try_feedback
    from sidecar.reports.comparison import ComparisonReport

    if feedback is None:
        project = project.overridden({"judgments": list(judgments) or None, "queries": queries})
        return study_clicks(project, output, merge=bool(judgments), only_listed=bool(queries))
    if output or judgments or queries:
        raise SettingsError("--feedback writes no judgments: leave out --output, --judgments and --queries")
    return ComparisonReport(try_feedback(project, feedback))


@command(
    *options.LOGS,
    path("--output -o", "Write the queries to this file."),
    option("--size -n", "How many queries to draw.", type=int, default=300),
    option("--seed", "The same seed draws the same queries.", type=SEED, default=0),
    CONFIG,
)
def sample(project: "Project", output: Path | None, size: int, seed: int) -> None:
    """Draw a weighted query set from a log, across its head, torso and tail."""
    from msgspec.json import Encoder

    from sidecar.formats.queries import write_queries
    from sidecar.logs.sample import check_output, sample_queries

    if output:
        check_output(output, project.settings.queries)
    queries = sample_queries(project.read_log(), size, seed)
    if output:
        write_queries(queries, output)
    else:
        records = ({"query": query.text, "tags": query.tags, "weight": query.weight} for query in queries)
        show(Encoder().encode_lines(records).decode())


def _formats() -> None:
    from sidecar.experiments.convert import describe_formats

    show(describe_formats() + "\n")


@command(
    argument("source", "Judgments, queries or a run, in any format.", type=Path, metavar="IN"),
    argument("output", "The file to write. Its extension sets the format.", type=Path, metavar="OUT"),
    Setting("files.format", option("--from", "IN's format, if it is not recognised.", metavar="FORMAT")),
    option("--to", "OUT's format, such as quepid.", metavar="FORMAT"),
    option(
        "--as kind",
        "What to take from IN, if its columns do not say.",
        type=Choice(["judgments", "queries", "run"]),
    ),
    option("--index", "The index that rank-eval and rre files name."),
    options.listing("--formats", "List the formats and exit.", _formats),
    options.QUERIES,
    *options.TABLES,
)
def convert(
    project: "Project",
    source: Path,
    output: Path,
    to: str | None,
    kind: Literal["judgments", "queries", "run"] | None,
    index: str | None,
) -> None:
    """Rewrite judgments, queries or a run in another format."""
    from sidecar.experiments.convert import convert
    from sidecar.formats.writers import Destination

    convert(source, Destination(output, to, index), project.settings.files, kind, project.settings.queries)
