"""Choosing the fields of `_source` that a search returns."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

from sidecar.model import Json


def source_with(asked: Any, needed: Sequence[str]) -> Json:
    """The `_source` option of a request, in any of its forms, widened so that it gives the needed fields."""
    if asked is False:
        return {"includes": list(needed)}
    options = asked if isinstance(asked, dict) else {} if asked is True else {"includes": asked}
    includes, excludes = _patterns(options.get("includes")), _patterns(options.get("excludes"))
    return {
        "includes": [*includes, *needed] if includes else [],
        "excludes": [pattern for pattern in excludes if not any(_hides(pattern, field) for field in needed)],
    }


def _patterns(given: Any) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _hides(pattern: str, field: str) -> bool:
    """The pattern names the field, an object around it, or a part of it."""
    return (
        fnmatchcase(field, pattern) or fnmatchcase(field, f"{pattern}.*") or pattern.startswith(f"{field}.")
    )
