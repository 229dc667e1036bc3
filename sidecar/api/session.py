"""The commands as methods and functions."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from sidecar.api.inputs import (
    File,
    JudgmentsLike,
    QueriesLike,
    RunLike,
    as_ids,
    as_judgments,
    as_queries,
    as_run,
)
from sidecar.api.results import (
    ComparisonResult,
    DiagnosisResult,
    DoctorResult,
    EvaluationResult,
    GateResult,
    JudgeResult,
    NightlyResult,
    RatingsResult,
    SearchResult,
    TuningResult,
)
from sidecar.errors import InputError, SettingsError
from sidecar.experiments import compare as comparing
from sidecar.experiments import evaluate as evaluating
from sidecar.experiments import search
from sidecar.experiments.gate import job as gating
from sidecar.experiments.sides import Options, Side
from sidecar.formats.io.guard import guarded
from sidecar.model import Json, Mark, Query, Run
from sidecar.project.findings import FindingsReport
from sidecar.project.project import Inputs, Project
from sidecar.systems.function import FunctionSystem, Ranker

if TYPE_CHECKING:
    from sidecar.cluster.transport.client import Client


class Sidecar:
    """A set-up from a settings file, from arguments, or from both; arguments take the file's place.

    `client` is your own `Elasticsearch`, in place of `[cluster]`. A system is a dict with the keys of
    `[systems.NAME]`, or a function from a query's text to document ids. Any other keyword is a top-level
    setting, such as `metrics=["AP"]` or `gate={"margin": 0.02}`.
    """

    def __init__(
        self,
        config: File | None = None,
        *,
        client: "Client | None" = None,
        judgments: JudgmentsLike | None = None,
        queries: QueriesLike | None = None,
        systems: Mapping[str, Mapping[str, Any] | Ranker] | None = None,
        **settings: Any,
    ) -> None:
        tables = {name: table for name, table in (systems or {}).items() if not callable(table)}
        functions = {name: ranker for name, ranker in (systems or {}).items() if callable(ranker)}
        overrides = settings | {f"systems.{name}": table for name, table in tables.items()}
        with guarded() as self._files_read:
            stated = Project({}) if config is None else Project.open(Path(config))
            project = stated.overridden(_as_table(overrides))
            inputs = Inputs(
                client,
                None if judgments is None else as_judgments(judgments, project.settings.files),
                None if queries is None else as_queries(queries, project.settings.files),
                [FunctionSystem(name, ranker) for name, ranker in functions.items()],
            )
            self._project = project.overridden({}, inputs)

    def evaluate(
        self,
        *systems: str,
        simulate_marks: int | None = None,
        latency: bool = False,
        unjudged: File | None = None,
    ) -> EvaluationResult:
        """Run and score. No name means every system, less those that use marks."""
        if not all(isinstance(name, str) for name in systems):
            raise InputError('name each system in an argument of its own, as in evaluate("old", "new")')
        options = Options(latency=latency, simulate_marks=simulate_marks, unjudged=_path(unjudged))
        with guarded(self._files_read) as inputs:
            return EvaluationResult(evaluating.evaluate(self._project, systems, options), inputs)

    def score(self, *runs: RunLike, **named_runs: RunLike) -> EvaluationResult:
        """Score runs that exist already, to their full depth unless `depth` is set."""
        listed = [*((None, run) for run in runs), *named_runs.items()]
        read = (as_run(run, name, self._project.settings.files) for name, run in listed)
        with guarded(self._files_read) as inputs:
            return EvaluationResult(evaluating.score(self._project, read), inputs)

    def compare(
        self,
        baseline: RunLike,
        *candidates: RunLike,
        test: str = "t",
        explain: bool = False,
        unjudged: File | None = None,
    ) -> ComparisonResult:
        """Each side is a system's name or a run. `test` is "t" or "permutation"."""
        options = Options(explain=explain, unjudged=_path(unjudged))
        with guarded(self._files_read):
            sides = [self._side(side, "candidate") for side in candidates]
            first = self._side(baseline, "baseline")
            return ComparisonResult(comparing.compare(self._project, first, sides, options, test=test))

    def gate(
        self, baseline: RunLike, candidate: RunLike, *, explain: bool = False, unjudged: File | None = None
    ) -> GateResult:
        """Check the candidate against the `gate` settings. `unjudged` is a sheet to write."""
        options = Options(explain=explain, unjudged=_path(unjudged))
        with guarded(self._files_read):
            sides = self._side(baseline, "baseline"), self._side(candidate, "candidate")
            return GateResult(gating.gate(self._project, *sides, options))

    def nightly(self, out: File = "report") -> NightlyResult:
        """Record tonight's scores, write the page into the folder `out`, and notify."""
        from sidecar.nightly.job import nightly

        with guarded(self._files_read):
            return NightlyResult(nightly(self._project, Path(out)))

    def doctor(self, *systems: str) -> DoctorResult:
        """Check the set-up. No name means every system."""
        from sidecar.project.doctor import doctor

        return DoctorResult(FindingsReport(doctor(self._project, systems)))

    def search(
        self,
        text: str,
        system: str | None = None,
        *,
        relevant: Iterable[str] = (),
        not_relevant: Iterable[str] = (),
        marks: Sequence[Mark] = (),
        size: int = 10,
        params: Json | None = None,
    ) -> SearchResult:
        """One query, with the terms that feedback added. `marks` are graded, or come from clicks."""
        every_mark = Mark.assemble(marks, relevant=as_ids(relevant), not_relevant=as_ids(not_relevant))
        return SearchResult(
            search.search(self._project, text, system, marks=every_mark, size=size, params=params)
        )

    def diagnose(
        self, system: str, query: str | None = None, *, metric: str | None = None, max_queries: int = 2000
    ) -> DiagnosisResult:
        """Why relevant documents miss the first page: of all judged queries, or of the one `query`."""
        from sidecar.experiments.diagnose import diagnose, diagnose_query

        if query is not None:
            return DiagnosisResult(diagnose_query(self._project, system, query, metric))
        return DiagnosisResult(diagnose(self._project, system, metric, max_queries=max_queries))

    def marks_from_log(self, texts: Iterable[str], *logs: File) -> dict[str, Sequence[Mark]]:
        """For each query text, its clicked and skipped results in the logs, or else in `[logs]`."""
        from sidecar.logs.implicit import marks_for, marks_from_log

        named = {"logs.files": [Path(file) for file in logs] or None}
        log = self._project.overridden(named).read_log()
        queries = [Query(text, text) for text in ([texts] if isinstance(texts, str) else texts)]
        found = marks_for(queries, marks_from_log(log))
        return {query.text: found.get(query.id, ()) for query in queries}

    def tune(
        self, system: str, metric: str | None = None, *, trials: int = 20, folds: int = 5, seed: int = 0
    ) -> TuningResult:
        from sidecar.tuning.search import tune

        return TuningResult(tune(self._project, system, metric, trials=trials, folds=folds, seed=seed))

    def judge(
        self,
        *systems: RunLike,
        output: File,
        top: int = 10,
        limit: int | None = None,
        fill: File | None = None,
    ) -> JudgeResult:
        """Grade the unjudged top results by the `judge` settings. Without a model, write a blank sheet."""
        from sidecar.experiments.judge import judge

        sides = [self._side(side, "run") for side in systems]
        with guarded(self._files_read):
            return JudgeResult(
                judge(self._project, sides, Path(output), top=top, limit=limit, fill=_path(fill))
            )

    def ratings(
        self, *files: File, disputes: File | None = None, export: File | None = None
    ) -> RatingsResult:
        """Who rated how much, and how raters agree. No file means the judgments and the stored ratings."""
        from sidecar.experiments.ratings import ratings

        paths = [Path(file) for file in files]
        with guarded(self._files_read):
            return RatingsResult(
                ratings(self._project, paths, disputes=_path(disputes), export=_path(export))
            )

    def _side(self, side: RunLike, role: str) -> Side:
        if isinstance(side, str | PathLike):
            return side if isinstance(side, str) else Path(side)
        return as_run(side, None if isinstance(side, Run) else role, self._project.settings.files)


def evaluate(*systems: str, **keywords: Any) -> EvaluationResult:
    """Run and score systems. Keywords are those of `Sidecar` and of its `evaluate`."""
    options = _take(keywords, "simulate_marks", "latency", "unjudged")
    return Sidecar(**keywords).evaluate(*systems, **options)


def score(judgments: JudgmentsLike, *runs: RunLike, **keywords: Any) -> EvaluationResult:
    """Score runs against judgments, with no cluster. Keywords are those of `Sidecar`."""
    return Sidecar(judgments=judgments, **keywords).score(*runs)


def compare(baseline: RunLike, *candidates: RunLike, **keywords: Any) -> ComparisonResult:
    """Compare runs. Keywords are those of `Sidecar`, such as `judgments`, and of its `compare`."""
    options = _take(keywords, "test", "explain", "unjudged")
    return Sidecar(**keywords).compare(baseline, *candidates, **options)


def gate(baseline: RunLike, candidate: RunLike, **keywords: Any) -> GateResult:
    """Gate one run against another. Keywords are those of `Sidecar` and of its `gate`."""
    options = _take(keywords, "explain", "unjudged")
    return Sidecar(**keywords).gate(baseline, candidate, **options)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _as_table(value: Any) -> Any:
    """A value as a settings file would give it. A function stays a function."""
    if isinstance(value, Mapping):
        return {key: _as_table(item) for key, item in value.items()}
    return value if callable(value) else msgspec.to_builtins(value, enc_hook=_as_builtin)


def _as_builtin(value: object) -> Any:
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise SettingsError(f"a setting cannot be {value!r}: give a string, a number, a path, a list or a dict")


def _take(keywords: Json, *names: str) -> Json:
    return {name: keywords.pop(name) for name in names if name in keywords}
