"""One search for a caller of the service: passed through or, where it asks, expanded first."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from msgspec import Meta, Raw
from msgspec.structs import replace

from sidecar.cluster.ids import ENGINE_ID, IdReader
from sidecar.cluster.request.clauses import as_list
from sidecar.cluster.search import Target
from sidecar.cluster.transport.client import path_of
from sidecar.cluster.transport.failures import http_failure
from sidecar.cluster.transport.relay import CallersCluster, RawReply, Relay
from sidecar.errors import InputError, SidecarError
from sidecar.feedback.cache import VectorCache
from sidecar.feedback.expander import Expanded, Expander, FeedbackRequest
from sidecar.feedback.knn.clauses import searches_only_vectors
from sidecar.feedback.knn.moving import move_vectors
from sidecar.feedback.settings import Feedback
from sidecar.model import Json, Mark
from sidecar.project.settings.schema import Settings
from sidecar.service.callers import CallerRequest
from sidecar.wording import suggest

SEARCHES_AT_ONCE = 64
# What the engine answers to a query that it cannot run, such as one with too many clauses.
QUERY_REFUSED = (400, 500)
NO_EVIDENCE = "the feedback documents give no reason to change the query"


class FeedbackOptions(Feedback, frozen=True, forbid_unknown_fields=True):
    """The `ext.feedback` of a request."""

    text: str | None = None
    relevant: tuple[str, ...] = ()
    not_relevant: tuple[str, ...] = ()
    shown: tuple[str, ...] = ()
    clicked: tuple[str, ...] = ()
    id_field: str = ENGINE_ID
    timeout: Annotated[float, Meta(gt=0)] | None = None

    @property
    def marks(self) -> list[Mark]:
        return Mark.assemble(
            relevant=self.relevant, not_relevant=self.not_relevant, shown=self.shown, clicked=self.clicked
        )


class SearchProxy:
    """Searches for callers. Nothing is retried or throttled, since each caller has its own timeout."""

    def __init__(self, settings: Settings) -> None:
        self._budget = settings.service.feedback_timeout
        self._relay = Relay(settings.cluster)
        self._cluster = CallersCluster(
            settings.cluster,
            timeout=self._budget,
            retries=0,
            max_concurrent_searches=4 * SEARCHES_AT_ONCE,
            max_searches_per_second=None,
        )
        self._cache = VectorCache(settings.service.cache_megabytes, settings.service.cache_seconds)
        self._expanding = ThreadPoolExecutor(SEARCHES_AT_ONCE)

    def search(self, caller: CallerRequest) -> RawReply:
        parts = _split(caller.body)
        if not parts:
            return self._send(caller, caller.body)
        request, options = parts
        budget = min(options.timeout or self._budget, self._budget)
        future = self._expanding.submit(self._expand, caller, request, options, options.marks)
        try:
            expanded = future.result(budget)
        except TimeoutError:
            future.cancel()
            reason = f"expansion took longer than its time budget of {budget:g} s"
        except SidecarError as error:
            reason = str(error)
        except (AttributeError, LookupError, TypeError, ValueError):
            # A body is any JSON at all, and it is the engine that says what is wrong with one.
            reason = "feedback cannot read the structure of this request"
        else:
            reply = self._send(caller, msgspec.json.encode(expanded.request))
            summary = {
                "applied": True,
                "mode": expanded.mode,
                "added_terms": expanded.terms,
                "ignored_marks": expanded.ignored,
            }
            if expanded.mode is None:
                return _with_feedback(reply, summary | {"applied": False, "reason": NO_EVIDENCE})
            if reply.status not in QUERY_REFUSED:
                return _with_feedback(reply, summary)
            reason = f"the expanded search was refused: {http_failure(reply.status, reply.body)}"
        reply = self._send(caller, msgspec.json.encode(request))
        return _with_feedback(reply, {"applied": False, "mode": None, "added_terms": [], "reason": reason})

    def _send(self, caller: CallerRequest, body: bytes) -> RawReply:
        query_string = f"?{urlencode(caller.params)}" if caller.params else ""
        return self._relay.post(path_of(caller.index, "_search") + query_string, body, caller.headers)

    def _expand(
        self, caller: CallerRequest, request: Json, options: FeedbackOptions, marks: list[Mark]
    ) -> Expanded:
        if "q" in caller.params:
            raise InputError("feedback cannot act on a query in the URL: put it in the body")
        target = Target(self._cluster.acting_for(caller.headers, caller.params), caller.index)
        cache = self._cache.for_caller(sha256(msgspec.json.encode(caller.credentials)).digest())
        ids = IdReader(options.id_field)
        from_url = _ranking_in_url(caller.params, request)
        expanded = Expanded(request | from_url)
        if not (marks and searches_only_vectors(request, options.text)):
            expander = Expander(target, options, cache, ids)
            expanded = expander.expand(FeedbackRequest(expanded.request, options.text, marks))
        moved = move_vectors(target, ids, expanded.request, marks)
        ignored = sorted({*expanded.ignored, *moved.ignored})
        # The URL goes on to the engine, so the body must not repeat it.
        own = {key: part for key, part in moved.request.items() if key not in from_url}
        own |= {key: request[key] for key in from_url if key in request}
        return replace(expanded.moved_to(moved.request), request=own, ignored=ignored)


def _ranking_in_url(params: Mapping[str, str], request: Json) -> Json:
    """The options of a URL that filter or order the hits, as keys of a body. Feedback must see them too."""
    keys: Json = {}
    if pipeline := params.get("search_pipeline"):
        keys["search_pipeline"] = pipeline
    # The official client sends a sort such as "price:asc" in the URL. The engine puts it after the body's.
    if sort := params.get("sort"):
        keys["sort"] = [*as_list(request.get("sort")), *map(_sort_key, sort.split(","))]
    return keys


def _sort_key(text: str) -> Json | str:
    field, colon, order = text.rpartition(":")
    return {field: order} if colon else text


def _split(body: bytes) -> tuple[Json, FeedbackOptions] | None:
    """The request without its `ext.feedback`, and the options in it; None if it has none."""
    if b'"feedback"' not in body:
        return None
    try:
        request = msgspec.json.decode(body, type=Json)
        given = request["ext"].pop("feedback")
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    if not request["ext"]:
        del request["ext"]
    return request, _read_options(given)


def _read_options(given: object) -> FeedbackOptions:
    if not isinstance(given, dict):
        raise InputError('ext.feedback must be an object, such as {"source": "top", "fields": ["title"]}')
    if unknown := sorted(given.keys() - FeedbackOptions.__struct_fields__):
        hint = suggest(unknown[0], FeedbackOptions.__struct_fields__)
        raise InputError(f"unknown key ext.feedback.{unknown[0]}; {hint}")
    has_marks = any(given.get(key) for key in ("relevant", "not_relevant", "clicked"))
    try:
        options = msgspec.convert({"source": "marks" if has_marks else "top"} | given, FeedbackOptions)
    except msgspec.ValidationError as error:
        raise InputError(f"ext.feedback: {error}") from None
    if has_marks and options.source != "marks":
        raise InputError('ext.feedback has marks, which its source would ignore: use "source": "marks"')
    return options


def _with_feedback(reply: RawReply, feedback: Json) -> RawReply:
    """The reply with `ext.feedback` added. A failure, or a reply that is not JSON, stays as it is."""
    if reply.status == 200:
        with suppress(ValueError):
            parts = msgspec.json.decode(reply.body, type=dict[str, Raw])
            ext = msgspec.json.decode(parts.get("ext", b"{}"), type=Json) | {"feedback": feedback}
            body = msgspec.json.encode({**parts, "ext": ext})
            return reply._replace(body=msgspec.json.format(body) if reply.body.startswith(b"{\n") else body)
    return reply
