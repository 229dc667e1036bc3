"""Evaluations and gates that someone asks for from afar: by the names of systems, and never of files."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

from sidecar.errors import SidecarError
from sidecar.evaluation.metrics.metric import depth_needed
from sidecar.experiments.evaluate import evaluate
from sidecar.experiments.gate.job import gate
from sidecar.experiments.sides import Options
from sidecar.project.project import Project
from sidecar.reports.blocks import Report
from sidecar.reports.render import render


class Evaluate(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag="evaluate"):
    """No system means every one, and no metric those of the settings."""

    systems: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    depth: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    simulate_marks: Annotated[int, Meta(ge=1, le=1000)] | None = None


class Gate(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag="gate"):
    baseline: str
    candidate: str


Work: TypeAlias = Evaluate | Gate


class JobResult(Struct, frozen=True):
    """`means` are by system, and only those of a plain evaluation."""

    error: str | None = None
    json: str | None = None
    markdown: str | None = None
    means: dict[str, dict[str, float]] = {}


def check(project: Project, work: Work) -> None:
    """Refuse at once what can be seen to be wrong."""
    for name in (work.baseline, work.candidate) if isinstance(work, Gate) else work.systems:
        project.system_settings(name)
    if isinstance(work, Evaluate):
        depth_needed(work.metrics, project.depth)


def carry_out(project: Project, work: Work) -> JobResult:
    try:
        if isinstance(work, Gate):
            return _rendered(gate(project, work.baseline, work.candidate), {})
        asked = project.overridden({"metrics": work.metrics or None, "depth": work.depth})
        report = evaluate(asked, work.systems, Options(simulate_marks=work.simulate_marks))
    except SidecarError as error:
        return JobResult(error=str(error))
    is_plain = asked.depth == project.depth and not work.simulate_marks
    means = {name: scores.mean for name, scores in report.evaluation.systems.items() if is_plain}
    return _rendered(report, means)


def _rendered(report: Report, means: dict[str, dict[str, float]]) -> JobResult:
    return JobResult(json=render(report, "json").strip(), markdown=render(report, "markdown"), means=means)
