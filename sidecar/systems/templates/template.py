"""A request with placeholders, and the values that a query gives them."""

import logging
import operator
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property

import msgspec
from msgspec.structs import replace

from sidecar.cluster.scripts import render_stored, stored_source
from sidecar.cluster.transport.batches import unwrap
from sidecar.cluster.transport.client import Cluster
from sidecar.errors import ClusterError, SettingsError
from sidecar.formats.io.text import read_text
from sidecar.formats.tables.records import parse_json
from sidecar.model import Json, Query
from sidecar.systems.settings import SystemSettings
from sidecar.systems.templates import mustache
from sidecar.systems.templates.wrappers import as_search, unwrap_template, without_comments

log = logging.getLogger(__name__)

# Quepid's #$query##, #$keyword1##, #$qOption.key## and ##knob##; the Workbench's %SearchText%.
QUERY_PLACEHOLDER = re.compile(r"#\$query##|%SearchText%|%queryText%")
QUEPID_PLACEHOLDER = re.compile(r"#\$(?:qOption\.)?([\w.]+)##|##([A-Za-z]\w*)##")
# RRE's $query, and the ${query} of Kibana's console.
DOLLAR_PLACEHOLDER = re.compile(r"\$([A-Za-z_]\w*)|\$\{(\w+)\}")
VARIABLE = re.compile(r"\{\{[{&]?\s*([\w-]+)[\w.-]*\s*\}")
KEYWORD = re.compile(r"keyword\d+")
SECTION = re.compile(r"\{\{[#^]\s*(?!url\b)([\w.-]+)\s*\}\}(.*?)\{\{/\s*\1\s*\}\}", re.DOTALL)
MISSPELT = 0.85


class Template:
    """Mustache text, or one of the placeholder styles of Quepid, RRE and the Search Relevance Workbench."""

    def __init__(self, source: str, system: SystemSettings, escape: mustache.Escape = mustache.escape_json):
        self.source = QUERY_PLACEHOLDER.sub(lambda _: "{{" + system.query_param + "}}", source)
        if "#$" in source:
            self.source = QUEPID_PLACEHOLDER.sub(_as_variable, self.source)
        elif "{{" not in self.source and re.search(rf"\$\{{?{re.escape(system.query_param)}\b", source):
            self.source = DOLLAR_PLACEHOLDER.sub(_as_variable, self.source)
        self.system = system
        self._escape = escape
        self._has_keywords = bool(KEYWORD.search(self.source))
        self._checked: set[frozenset[str]] = set()

    def text(self, query: Query, **extra: object) -> str:
        params = extra | params_of(self.system, query)
        text = None if extra else self._filled_in(query)
        if text is None:
            words = enumerate(query.text.split(), 1) if self._has_keywords else ()
            keywords = {f"keyword{at}": word for at, word in words}
            text = mustache.render(self.source, keywords | params, self._escape)
        if (names := frozenset(params)) not in self._checked:
            self._checked.add(names)
            self._warn_of_unfilled(query, params)
        return text

    def json(self, query: Query, **extra: object) -> Json:
        text = self.text(query, **extra)
        try:
            return parse_body(text)
        except (ValueError, RecursionError) as error:
            raise SettingsError(
                f"the template gives no JSON object for query {query.text!r}: {error}"
            ) from None

    def _filled_in(self, query: Query) -> str | None:
        """Most queries differ only in a short, plain text, so the rest is rendered once for all of them."""
        if query.params or self._has_keywords or not (query.text and query.text.isprintable()):
            return None
        parts = self._around_text
        if parts is None or len(parts) * len(query.text) > mustache.CHARACTERS_PER_REQUEST:
            return None
        return self._escape(query.text.encode()).decode().join(parts)

    @cached_property
    def _around_text(self) -> list[str] | None:
        return mustache.render_around(self.source, self.system.params, self.system.query_param, self._escape)

    def _warn_of_unfilled(self, query: Query, params: Json) -> None:
        """The engine renders them as nothing. One in a section, or with a default, is optional."""
        optional = {name for name, _ in SECTION.findall(self.source)}
        outside_sections = VARIABLE.findall(SECTION.sub("", self.source))
        needed = {name for name in outside_sections if not KEYWORD.fullmatch(name)}
        if unfilled := sorted(needed - optional - params.keys()):
            log.warning(
                "the template has no value for %s, first for query %r", ", ".join(unfilled), query.text
            )


def _as_variable(found: re.Match[str]) -> str:
    return "{{" + (found[1] or found[2]) + "}}"


def parse_body(text: str) -> Json:
    """A rendered body, read as the engine reads it: comments are allowed, and a repeated key is not."""
    with suppress(msgspec.DecodeError):
        return msgspec.convert(parse_json(text.encode()), Json)
    data = without_comments(text).encode()
    try:
        return msgspec.convert(parse_json(data), Json)
    except msgspec.DecodeError as error:
        found = re.search(r"byte (\d+)", str(error))
        at = int(found[1]) if found else len(data)
        near = " ".join(data[max(0, at - 40) : at + 20].decode(errors="ignore").split())
        raise ValueError(f"{error}, near `{near}`") from None


def params_of(system: SystemSettings, query: Query) -> Json:
    return {**system.params, **query.params, system.query_param: query.text}


def names_in(source: str) -> set[str]:
    """Every word of a template that could be the name of a parameter."""
    return set(re.findall(r"\w[\w-]*", source))


def check_uses_query(name: str, system: SystemSettings, source: str, query: Query) -> None:
    """A request that ignores the query would run without complaint and score near 0."""
    names = "|".join(map(re.escape, [system.query_param, *query.params]))
    if not re.search(rf"(?:\{{\{{[{{&#^]?|\}}\}})\s*(?:{names}|keyword\d+)[\s.{{}}]|\{{\{{=", source):
        used = ", ".join(sorted(set(VARIABLE.findall(source)) - system.params.keys()))
        fix = f"it uses {used}: name the one for the text as `query_param`" if used else "add it"
        raise _ignores_query(name, system, fix)


def check_params_used(name: str, system: SystemSettings, source: str) -> None:
    """A candidate whose changed parameter is misspelt equals its baseline, and would pass any gate."""
    names = names_in(source + (system.routing or ""))
    for key in system.params:
        if key.partition(".")[0] not in names:
            if meant := get_close_matches(key, VARIABLE.findall(source), n=1, cutoff=MISSPELT):
                raise SettingsError(f"the template of {name} never uses {key!r}; did you mean {meant[0]!r}?")
            log.warning("%s: the template never uses the parameter %r", name, key)


def _ignores_query(name: str, system: SystemSettings, fix: str) -> SettingsError:
    return SettingsError(f"the template of {name} never uses {{{{{system.query_param}}}}}; {fix}")


class Requests:
    """The search requests of a system on an index, as its application would send them."""

    def __init__(self, name: str, system: SystemSettings, cluster: Cluster) -> None:
        self.name, self._system, self._cluster = name, system, cluster
        self._routing = Template(system.routing, system, escape=bytes) if system.routing else None
        self._is_checked = False

    @cached_property
    def template(self) -> Template | None:
        """None for a stored template that the credentials may run but not read."""
        source = _source(self._system, self._cluster)
        if source is None:
            return None
        source, params = unwrap_template(source, self._system.index)
        params.pop(self._system.query_param, None)
        return Template(source, replace(self._system, params=params | self._system.params))

    def render(self, queries: Iterable[Query]) -> Iterator[Json]:
        bodies = self._render_here(self.template, queries) if self.template else self._render_there(queries)
        if pipeline := self._system.search_pipeline:
            return (body | {"search_pipeline": pipeline} for body in bodies)
        return bodies

    def render_one(self, query: Query) -> Json:
        return next(self.render([query]))

    def routing(self, query: Query) -> str | None:
        routing = self._routing.text(query) if self._routing else None
        if routing == "":
            raise SettingsError(
                f"{self.name}: `routing` is empty for {query.text!r}; give that query its params"
            )
        return routing

    def _render_here(self, template: Template, queries: Iterable[Query]) -> Iterator[Json]:
        for query in queries:
            if not self._is_checked:
                check_uses_query(self.name, self._system, template.source, query)
                check_params_used(self.name, self._system, template.source)
                self._is_checked = True
            yield as_search(template.json(query))

    def _render_there(self, queries: Iterable[Query]) -> Iterator[Json]:
        listed = list(queries)
        if listed and not self._is_checked:
            other = replace(listed[0], text=f"{listed[0].text} other", params={})
            with suppress(ClusterError):
                if operator.eq(*self._rendered([listed[0], other])):
                    raise _ignores_query(
                        self.name, self._system, "name its variable for the text as `query_param`"
                    )
            self._is_checked = True
        return self._rendered(listed)

    def _rendered(self, queries: list[Query]) -> Iterator[Json]:
        params = (params_of(self._system, query) for query in queries)
        rendered = render_stored(self._cluster, self._system.template_id or "", params)
        for query, body in zip(queries, rendered, strict=True):
            yield unwrap(body, f"{self.name}: rendering query {query.text!r}")


def _source(system: SystemSettings, cluster: Cluster) -> str | None:
    if system.template:
        return read_text(system.template)
    if system.template_id:
        return stored_source(cluster, system.template_id)
    if system.fields:
        match: Json = {"query": "{{" + system.query_param + "}}", "fields": system.fields}
        if system.tie_breaker:
            match["tie_breaker"] = system.tie_breaker
        return msgspec.json.encode({"query": {"multi_match": match}}).decode()
    return system.template_source
