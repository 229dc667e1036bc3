"""A project: settings, and the judgments, queries, clusters and systems that they name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
from msgspec.structs import replace

from sidecar.cluster.transport.settings import ClusterSettings, standard_variables
from sidecar.errors import InputError, SettingsError
from sidecar.evaluation.metrics.conventions import Conventions
from sidecar.evaluation.metrics.metric import DEFAULT_DEPTH, parse_metric
from sidecar.formats.io.guard import protect
from sidecar.formats.queries import read_queries
from sidecar.judgments.files import match_queries, merge_judgments, read_judgments
from sidecar.masking import keep_secrets_among
from sidecar.model import Definition, Judgments, Query
from sidecar.project.settings.load import overridden, parse_settings, read_table
from sidecar.systems.base import System
from sidecar.systems.settings import SystemSettings
from sidecar.wording import suggest

if TYPE_CHECKING:
    from sidecar.cluster.transport.client import Client, Cluster
    from sidecar.logs.sessions.log import Log

SETTINGS_FILE = Path("sidecar.toml")
JSON_PAIR = re.compile(r'"([^"]+)"\s*:\s*"([^"]+)"')


@dataclass(frozen=True)
class Inputs:
    """What a program gives in memory. Each takes the place of its setting, and `systems` join the others."""

    client: "Client | None" = None
    judgments: Judgments | None = None
    queries: tuple[Query, ...] | None = None
    systems: Sequence[System] = ()


class Project:
    """The settings in a `table` that was read from `file`, if any. Nothing is read until it is needed."""

    def __init__(
        self, table: Mapping[str, Any], file: Path | None = None, inputs: Inputs | None = None
    ) -> None:
        self.table = table
        self.file = file
        self.folder = file.parent if file else Path()
        self.settings = parse_settings(table, self.folder)
        self.inputs = inputs or Inputs()
        self._clusters: dict[str, Cluster] = {}
        self._systems = {system.name: system for system in self.inputs.systems}
        self.protect_files()

    @classmethod
    def open(cls, config: Path | None = None, overrides: Mapping[str, Any] | None = None) -> Self:
        """The settings in `config`, else in ./sidecar.toml, else the defaults."""
        file = config or (SETTINGS_FILE if SETTINGS_FILE.exists() else None)
        table = read_table(file) if file else {}
        try:
            project = cls(table, file)
        except SettingsError as error:
            raise SettingsError(f"{file}: {error}") from None
        return project.overridden(overrides or {})

    def overridden(self, overrides: Mapping[str, Any], inputs: Inputs | None = None) -> Self:
        """The same project with other values for some settings, such as "depth" or "gate.margin"."""
        return type(self)(overridden(self.table, overrides), self.file, inputs or self.inputs)

    def protect_files(self) -> None:
        """Keep the running job from overwriting the settings and the files that they name."""
        if self.file:
            protect(self.file)
        for key, path in self.settings.named_files():
            protect(path, f"an input of this command, under `{key}`,")

    @property
    def conventions(self) -> Conventions:
        return msgspec.convert(self.settings, Conventions, from_attributes=True)

    @property
    def depth(self) -> int:
        """How many of a live system's results a metric without a cutoff sees."""
        return self.settings.depth or DEFAULT_DEPTH

    @cached_property
    def listed_queries(self) -> tuple[Query, ...]:
        """The queries that were given apart from the judgments."""
        if self.inputs.queries is not None:
            return self.inputs.queries
        return read_queries(self.settings.queries, self.settings.files) if self.settings.queries else ()

    @property
    def has_judgments(self) -> bool:
        return self.inputs.judgments is not None or bool(self.settings.judgments)

    @cached_property
    def judgments(self) -> Judgments:
        if self.inputs.judgments is not None:
            return match_queries(self.inputs.judgments, self.listed_queries)
        if not self.settings.judgments:
            raise SettingsError(
                "no judgments are named: set `judgments`; `sidecar judge` gets results graded"
            )
        parts = (read_judgments(path, self.settings.files) for path in self.settings.judgments)
        return merge_judgments([match_queries(part, self.listed_queries) for part in parts])

    @property
    def judgments_if_any(self) -> Judgments | None:
        return self.judgments if self.has_judgments else None

    @cached_property
    def queries(self) -> tuple[Query, ...]:
        """Every query whose text is known, from the queries file or from the judgments."""
        listed = {query.id for query in self.listed_queries}
        others = self.judgments.queries if self.has_judgments else ()
        return (*self.listed_queries, *(query for query in others if query.id not in listed))

    @cached_property
    def queries_to_run(self) -> tuple[Query, ...]:
        """The judged queries or, where there are no judgments, all of them."""
        if not self.has_judgments:
            if not self.queries:
                raise SettingsError("there is nothing to run: set `judgments` or `queries`")
            return self.queries
        known = {query.id: query for query in self.queries}
        judged = self.judgments.query_ids.to_list()
        if unknown := [query_id for query_id in judged if query_id not in known]:
            source = self.settings.queries
            fix = f"add them to {source}" if source else "name a queries file in `queries`"
            raise InputError(
                f"{len(unknown):,} of {len(judged):,} judged queries have no text, "
                f"such as {unknown[0]!r}: {fix}"
            )
        return self.queries if self.conventions.like_rank_eval else tuple(known[id] for id in judged)

    @property
    def has_log(self) -> bool:
        return bool(self.settings.logs.files or self.settings.logs.indices)

    def read_log(self) -> "Log":
        from sidecar.logs.load import read_log

        return read_log(self.settings.logs, self.settings.files, self.cluster)

    def cluster(self, choice: str | ClusterSettings | None = None) -> "Cluster":
        """`[cluster]`, which alone gets the SIDECAR_* secrets, or another by its name or settings."""
        from sidecar.cluster.transport.client import Cluster

        known = self.settings.clusters
        if isinstance(choice, str):
            if choice not in known:
                raise SettingsError(f"there is no [clusters.{choice}]; {suggest(choice, known)}")
            choice = known[choice]
        key = repr(choice)
        if key not in self._clusters:
            main = replace(self.settings.cluster, **standard_variables(self.settings.cluster))
            self._clusters[key] = Cluster(choice) if choice else Cluster(main, self.inputs.client)
        return self._clusters[key]

    @property
    def system_names(self) -> list[str]:
        return list(dict.fromkeys([*self.settings.systems, *self._systems]))

    def default_systems(self, *, with_marks: bool = False) -> list[str]:
        """The systems to run where none is named: all, less those that use marks unless asked for."""
        configured = self.settings.systems
        with_need = {name for name, system in configured.items() if system.uses_marks and not with_marks}
        names = [name for name in self.system_names if name not in with_need]
        if not names:
            raise SettingsError(
                "there is no system to run: `sidecar init` writes a sidecar.toml that has one"
            )
        return names

    def system_settings(self, name: str) -> SystemSettings:
        if name not in self.settings.systems:
            known = self.default_systems(with_marks=True)
            raise SettingsError(f"there is no system {name!r}; {suggest(name, known)}")
        return self.settings.systems[name]

    def system(self, name: str) -> System:
        if name not in self._systems:
            self._systems[name] = self.build(name, self.system_settings(name))
        return self._systems[name]

    def systems(self, names: Iterable[str]) -> list[System]:
        return [self.system(name) for name in dict.fromkeys(names)]

    def build(self, name: str, settings: SystemSettings) -> System:
        from sidecar.systems.build import build_system
        from sidecar.systems.models.model import Folders

        if endpoint := settings.endpoint:
            keep_secrets_among([*settings.params.items(), *JSON_PAIR.findall(endpoint.body or "")])
        folders = Folders(self.folder, self.settings.history)
        system = build_system(name, settings, lambda: self.cluster(settings.cluster), folders)
        metrics = map(parse_metric, (*self.settings.metrics, *self.settings.gate.metrics))
        if self.has_judgments and any(metric.skips_unjudged for metric in metrics):
            system.judged = lambda: self.judgments
        return system

    def replay(self, name: str, definition: Definition) -> System:
        """A system as it once was, on the cluster where the system of that name is now."""
        from sidecar.systems.build import with_recorded_models

        table = msgspec.to_builtins(replace(definition, embed={}, rerank=None))
        then = parse_settings({"systems": {name: table}}, self.folder).systems[name]
        then = with_recorded_models(then, definition, self.system(name))
        now = self.settings.systems.get(name)
        return self.build(name, replace(then, cluster=now.cluster if now else None))
