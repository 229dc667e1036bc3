"""What people keep around a template: Kibana's console syntax, or the body of a request that stores it."""

import json
import logging
import re
from urllib.parse import parse_qs

import msgspec

from sidecar.errors import SettingsError
from sidecar.model import Json

log = logging.getLogger(__name__)

_COMMENT_OR_STRING = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_COMMENT_LINES = re.compile(r"\A(?:\s*+(?:#(?!\$)|//)[^\n]*+)++\s*")
_REQUEST_LINE = re.compile(r"^[ \t]*(?:GET|POST|PUT)[ \t]+([^\s?]+)\??(\S*)", re.IGNORECASE | re.MULTILINE)
_TRIPLE_QUOTED = re.compile(r'"""(.*?)"""(?!")', re.DOTALL)
# These change how a reply looks, and not its ranking.
_DISPLAY_OPTIONS = {"pretty", "human", "filter_path", "explain", "error_trace", "format", "_source", "size"}
# A body with one key is a search if the key is one of these, and otherwise a query clause.
_SEARCH_KEYS = {"query", "knn", "retriever", "sub_searches", "post_filter", "aggs", "aggregations", "suggest"}
_SEARCH_KEYS |= {"sort", "rescore", "size", "ext"}


class _Wrapper(msgspec.Struct):
    """The body of `_scripts` or `_search/template`. A source that is an object is kept as its text."""

    script: "_Wrapper | None" = None
    source: msgspec.Raw = msgspec.Raw()
    id: str | None = None
    params: Json = {}


def unwrap_template(text: str, index: str | None) -> tuple[str, Json]:
    """The template of a search body, and the parameters that were kept with it."""
    text = _TRIPLE_QUOTED.sub(lambda found: json.dumps(found[1], ensure_ascii=False), text)
    text = _without_request_line(text, index)
    try:
        outer = msgspec.json.decode(without_comments(text), type=_Wrapper)
    except (ValueError, RecursionError):
        return text, {}
    inner = outer.script or outer
    if not inner.source:
        if outer.id:
            raise SettingsError(f"the template only names a stored one: set `template_id` to {outer.id!r}")
        return text, {}
    source = bytes(inner.source).decode()
    return msgspec.json.decode(source) if source.startswith('"') else source, inner.params


def _without_request_line(text: str, index: str | None) -> str:
    uncommented = _COMMENT_LINES.sub("", text).lstrip()
    line = _REQUEST_LINE.match(uncommented)
    if not line:
        return text
    body = uncommented[line.end() :]
    if _REQUEST_LINE.search(body):
        raise SettingsError("the template has several console requests: keep one")
    if options := sorted(parse_qs(line[2]).keys() - _DISPLAY_OPTIONS):
        raise SettingsError(
            f"the template's first line sets {options[0]}, which may change the ranking: "
            "move it to the body or to the system's settings"
        )
    named = line[1].lstrip("/").partition("/")[0]
    if named != index and not named.startswith("_"):
        log.info("the template's first line names %s, but the system's index is %s", named, index)
    return body


def without_comments(text: str) -> str:
    """JSON without its comments, which the engine allows."""
    return _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", text)


def as_search(body: Json) -> Json:
    """The body of a search, from such a body or from a bare query clause."""
    return {"query": body} if len(body) == 1 and body.keys().isdisjoint(_SEARCH_KEYS) else body
