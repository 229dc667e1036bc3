"""Check a set-up, and say how to fix it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import polars as pl

from sidecar.cluster.ids import ENGINE_ID
from sidecar.cluster.indices import count_documents, describe, engine_version
from sidecar.cluster.request.fields import fields_used, missing_fields
from sidecar.errors import SettingsError, SidecarError
from sidecar.evaluation.metrics.metric import depth_needed
from sidecar.evaluation.scores import score_runs
from sidecar.model import Judgments, Mark, Marks, Query, Run
from sidecar.project.findings import Finding
from sidecar.project.project import Project
from sidecar.project.survey import field_holding
from sidecar.systems.index import IndexSystem
from sidecar.systems.runner import Runner
from sidecar.systems.settings import SystemSettings
from sidecar.wording import counted

SAMPLE_QUERIES = 20
FEEDBACK_SAMPLE_QUERIES = 200
HARMFUL_LOSS = 0.02
MOST_JUDGED_DOCUMENTS = 100_000


class Doubt(str):
    """What a check found that does not stop a run, but may spoil its numbers."""


class Probe(NamedTuple):
    """One thing to check. Probes with the same name and `scope` give the same answer, so one is run."""

    name: str
    scope: Hashable
    run: Callable[[], str]


def doctor(project: Project, names: Sequence[str] = ()) -> list[Finding]:
    made: dict[Hashable, Finding] = {}
    _until_a_problem("files", [Probe("judgments", None, lambda: _check_files(project))], made)
    [files] = made.values()
    is_usable = files.status != "problem" and bool(project.has_judgments or project.queries)
    queries = project.queries_to_run if is_usable else (Query("test", "test"),)
    for name in names or project.default_systems(with_marks=True):
        system = _SystemChecks(project, name, queries, is_judged=is_usable and project.has_judgments)
        _until_a_problem(name, system.probes(), made)
    return list(made.values())


def _until_a_problem(subject: str, probes: Iterable[Probe], made: dict[Hashable, Finding]) -> None:
    """Add the findings to `made`. Each probe needs those before it to pass."""
    for probe in probes:
        key = (probe.name, probe.scope)
        if key not in made:
            made[key] = _finding(subject, probe)
        if made[key].status == "problem":
            return


def _finding(subject: str, probe: Probe) -> Finding:
    try:
        outcome = probe.run()
    except SidecarError as error:
        return Finding(subject, probe.name, "problem", str(error).removeprefix(f"{subject}: "))
    return Finding(subject, probe.name, "warning" if isinstance(outcome, Doubt) else "ok", str(outcome))


def _sample(queries: Sequence[Query], size: int) -> list[Query]:
    """Evenly spaced, since a file often starts with queries of one kind."""
    size = min(size, len(queries))
    return [queries[place * len(queries) // size] for place in range(size)]


def _check_files(project: Project) -> str:
    depth_needed(project.settings.metrics, project.depth)
    if not project.has_judgments:
        return Doubt(
            f"none yet, for {counted(len(project.queries))}; `sidecar judge` gets results graded, "
            "`sidecar clicks` makes judgments from a log, and `sidecar compare` needs none"
        )
    return f"{counted(len(project.judgments.grades), 'grade')} for {counted(len(project.queries_to_run))}"


class _SystemChecks:
    def __init__(self, project: Project, name: str, queries: Sequence[Query], *, is_judged: bool) -> None:
        self.project, self.name, self.is_judged = project, name, is_judged
        self.all_queries = queries
        self.queries = _sample(queries, SAMPLE_QUERIES)
        self.feedback_queries = _sample(queries, FEEDBACK_SAMPLE_QUERIES)

    @property
    def settings(self) -> SystemSettings:
        return self.project.system_settings(self.name)

    def probes(self) -> Iterator[Probe]:
        if any(system.name == self.name for system in self.project.inputs.systems):
            yield Probe("function", self.name, self.search)
            return
        settings = self.settings
        if settings.endpoint:
            yield Probe("endpoint", self.name, self.search)
            return
        cluster = repr(settings.cluster)
        request = repr(msgspec.structs.replace(settings, feedback=None))
        yield Probe("connection", cluster, self.connection)
        yield Probe("index and privileges", (cluster, settings.index), self.index)
        yield Probe("template and fields", request, self.fields)
        yield Probe("term vectors" if settings.feedback else "search", self.name, self.search)
        if self.is_judged:
            yield Probe(
                "judged documents", (cluster, settings.index, settings.id_field), self.judged_documents
            )
        if settings.feedback:
            yield Probe("feedback", self.name, self.feedback)

    @cached_property
    def plain(self) -> IndexSystem:
        """The system's request alone. It shares the system's template, which warns only once."""
        system = self.project.system(self.name)
        if self.settings.rerank:
            system = self.project.build(self.name, msgspec.structs.replace(self.settings, rerank=None))
        assert isinstance(system, IndexSystem)
        return system.with_feedback(None)

    def connection(self) -> str:
        cluster = self.project.cluster(self.settings.cluster)
        return f"{engine_version(cluster) or 'a cluster that keeps its version private'} at {cluster.url}"

    def index(self) -> str:
        target = self.plain.target
        indices = describe(target, [ENGINE_ID]).indices
        if not (documents := count_documents(target)):
            return Doubt(f"{target.index!r} is empty; load it, or check `index`")
        more = ", …" if len(indices) > 3 else ""
        return f"may read {counted(documents, 'document')} in {', '.join(indices[:3])}{more}"

    def fields(self) -> str:
        system = self.plain
        used = fields_used(system.requests.render, self.all_queries)
        used |= {self.settings.id_field, self.settings.title_field or ENGINE_ID}
        if missing := missing_fields(system.target, used):
            raise SettingsError("; ".join(map(system.no_such_field, missing)))
        reading = (
            "doc values"
            if system.catalogue.ids.from_doc_values
            else "stored fields; a keyword id_field is faster"
        )
        return f"every field exists; ids are read from {reading}"

    def search(self) -> str:
        run = self.project.system(self.name).run(self.queries, self.depth, self._marks(self.queries))
        answered = sum(map(bool, run.to_dict().values()))
        detail = f"{answered} of {len(self.queries)} sample queries have hits"
        return detail if answered else Doubt(f"{detail}; check the request")

    def feedback(self) -> str:
        queries, system = self.feedback_queries, self.project.system(self.name)
        with Runner() as runner:
            sides = [system.with_feedback(None), system]
            plain, expanded = runner.run(sides, queries, self.depth, self._marks(queries))
        modes = Counter(expanded.rankings["feedback_mode"])
        done = f"of {len(queries)} sample queries, it widens {modes['widen']} and reorders {modes['reorder']}"
        if plain.to_dict() == expanded.to_dict():
            return Doubt(
                f"{done}, and no ranking changes; check `fields`, `query_weight` and `mode` under `feedback`"
            )
        if self.settings.uses_marks:
            return f"{done}; `sidecar evaluate --simulate-marks 10` measures the gain"
        if not self.is_judged:
            return f"{done}; only judgments can show whether that helps"
        metric, before, after = self._scores(plain, expanded)
        detail = f"{done}; {metric} goes from {before:.4f} to {after:.4f}"
        if after < (1 - HARMFUL_LOSS) * before:
            return Doubt(f"{detail}, so it does harm; check with `sidecar evaluate`, then tune or remove it")
        return detail

    @property
    def depth(self) -> int:
        return depth_needed(self.project.settings.metrics, self.project.depth)

    def _marks(self, queries: Sequence[Query]) -> Marks | None:
        """For a system that needs marks, the top result of each query counts as relevant."""
        if not self.project.system(self.name).uses_marks:
            return None
        shown = self.plain.run(queries, 1).to_dict()
        return {query: Mark.assemble(relevant=ids) for query, ids in shown.items()}

    def _scores(self, plain: Run, expanded: Run) -> tuple[str, float, float]:
        """The first metric, and its mean over the sample without feedback and with it."""
        project = self.project
        is_sampled = pl.col("query_id").is_in(plain.rankings["query_id"].implode())
        judgments = Judgments(project.judgments.grades.filter(is_sampled))
        runs = [replace(plain, name="before"), replace(expanded, name="after")]
        scored = score_runs(runs, judgments, project.settings.metrics, conventions=project.conventions)
        metric = scored.metrics[0]
        return metric, scored.systems["before"].mean[metric], scored.systems["after"].mean[metric]

    def judged_documents(self) -> str:
        judged = (
            self.project.judgments.grades["doc_id"].unique(maintain_order=True).head(MOST_JUDGED_DOCUMENTS)
        )
        present = self.plain.catalogue.titles(judged)
        gone = [doc_id for doc_id in judged if doc_id not in present]
        if not gone:
            return f"all {len(judged):,} are in the index"
        examples = ", ".join(map(repr, gone[:5]))
        if not present:
            field = field_holding(self.plain.target, gone)
            fix = f'set id_field = "{field}"' if field else "`id_field` or `index` is probably wrong"
            raise SettingsError(f"no judged id, such as {examples}, is in the index: {fix}")
        return Doubt(
            f"{len(gone):,} of {len(judged):,} are no longer in the index, such as {examples}; "
            "they lower every score until they are restored or their judgments are removed"
        )
