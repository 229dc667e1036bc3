"""`sidecar evaluate`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sidecar.cli.options import (
    FORMAT,
    Config,
    Depth,
    Encoding,
    JudgmentsFile,
    Metrics,
    Output,
    QueriesFile,
    RelevantFrom,
    Url,
)
from sidecar.cli.output import emit


def evaluate(
    systems: Annotated[
        list[str] | None, Argument(help="Default: every system, less those that use marks.")
    ] = None,
    config: Config = None,
    url: Url = None,
    judgments: JudgmentsFile = None,
    queries: QueriesFile = None,
    metric: Metrics = None,
    depth: Depth = None,
    relevant_from: RelevantFrom = None,
    encoding: Encoding = None,
    save_runs: Annotated[
        Path | None, Option(metavar="DIR", help="Save each run as DIR/SYSTEM.jsonl.")
    ] = None,
    simulate_marks: Annotated[
        int | None,
        Option(metavar="K", min=1, help="Mark the first system's top K from the judgments; score the rest."),
    ] = None,
    latency: Annotated[
        bool, Option("--latency", help="Also time each whole request, one at a time, after a warm-up.")
    ] = False,
    format: Annotated[Literal["table", "json", "markdown", "csv", "html"], FORMAT] = "table",
    output: Output = None,
) -> None:
    """Run the judged queries through each system, and score them."""
    from sidecar.reports.evaluation import EvaluationReport
    from sidecar.workflows.evaluate import evaluate
    from sidecar.workflows.project import Project

    project = Project.open(
        config,
        url=url,
        judgments=judgments,
        queries=queries,
        metrics=metric,
        depth=depth,
        relevant_from=relevant_from,
        encoding=encoding,
    )
    evaluation = evaluate(
        project, systems or (), simulate_marks=simulate_marks, latency=latency, save_runs=save_runs
    )
    emit(EvaluationReport(evaluation), format, output)
