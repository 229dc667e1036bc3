"""Decide whether a candidate may ship."""

import logging
from dataclasses import replace

from sidecar.errors import SettingsError, after_verdict
from sidecar.evaluation.gate.decision import require_no_judgments_needed
from sidecar.evaluation.gate.indices import require_fields
from sidecar.evaluation.gate.rules import GateRules
from sidecar.evaluation.metrics.metric import depth_needed
from sidecar.experiments.compare import check_sheet, finish, pinned, run_comparison
from sidecar.experiments.gate.gatekeeper import Gatekeeper, require_judge
from sidecar.experiments.gate.traffic import Traffic
from sidecar.experiments.sides import NO_OPTIONS, Needs, Options, Side
from sidecar.model import TOP
from sidecar.project.project import Project
from sidecar.reports.origin import Origin
from sidecar.reports.verdict import VerdictReport
from sidecar.systems.base import System
from sidecar.systems.runner import Runner


def gate(project: Project, baseline: Side, candidate: Side, options: Options = NO_OPTIONS) -> VerdictReport:
    """Check the candidate against the rules of the project's [gate] table."""
    rules, traffic = project.settings.gate, Traffic.of(project)
    require_judge(project)
    check_sheet(project, options, has_traffic=traffic is not None)
    if traffic:
        if options.simulate_marks:
            raise SettingsError("`simulate_marks` needs judged queries, so it cannot be used with traffic")
        judged = traffic.judged_project() if rules.beyond_the_margin() else None
        project = judged or traffic.unjudged_project(needs_of(project).also)
    if not project.has_judgments:
        require_no_judgments_needed(rules, has_traffic=traffic is not None)
    options = replace(options, latency=options.latency or needs_latency(rules))
    with Runner() as runner:
        sides, comparison = run_comparison(
            project, runner, [baseline, candidate], rules.metrics, needs_of(project, traffic), options
        )
        before, after = comparison.runs
        require_fields(before.provenance, after)
        systems = pinned(runner, sides)
        gatekeeper = Gatekeeper(project, traffic, after, systems)
        ruling = gatekeeper.rule(comparison, rules, traffic.queries if traffic else ())
        runner.check_unchanged()
        verdict, sheet = ruling.verdict, None
        with after_verdict(verdict.exit_code):
            verdict = replace(verdict, comparison=finish(verdict.comparison, systems, options))
            if options.unjudged:
                gatekeeper.write_sheet(ruling, options.unjudged, options.unjudged_limit)
                sheet = options.unjudged
            if system := systems[1]:
                _doubt_absent_documents(system, rules)
    return VerdictReport(verdict, sides.titles, sheet, origin=Origin.now(project.folder))


def needs_of(project: Project, traffic: Traffic | None = None) -> Needs:
    """What live systems must fetch for the gate's rules to be checked."""
    rules = project.settings.gate
    tops = [assertion.top for assertion in rules.assertions]
    asserted = {assertion.query for assertion in rules.assertions}
    reads_all = rules.limits.read_queries or any(assertion.every for assertion in rules.assertions)
    sampled = {query.id for query in traffic.queries} if traffic else set()
    return Needs(
        depth=max(depth_needed(rules.metrics, project.depth), TOP, *tops),
        count_hits=rules.limits.max_hits_lost is not None or not (project.has_judgments or traffic),
        also=[
            query
            for query in project.queries
            if reads_all or query.id in sampled or {query.id, query.text} & asserted
        ],
        index_facts=True,
    )


def needs_latency(rules: GateRules) -> bool:
    return rules.limits.max_p95_ms is not None or rules.limits.max_p95_ratio is not None


def _doubt_absent_documents(system: System, rules: GateRules) -> None:
    """A misspelt id is never in any ranking. It is no error, since the document may have been deleted."""
    banned = [assertion.document for assertion in rules.assertions if assertion.never]
    if banned and (held := system.titles(banned)) is not None:
        for doc_id in sorted(set(banned) - held.keys()):
            logging.getLogger(__name__).warning(
                "%r is not in the index, so the assertion that bans it cannot fail: check its id", doc_id
            )
