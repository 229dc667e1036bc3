"""Reading sidecar.toml: overrides, inheritance between systems, paths, and errors that name the key."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET, inspect

from sidecar.errors import SettingsError
from sidecar.formats.io.text import read_text
from sidecar.model import Json
from sidecar.project.settings.schema import Settings
from sidecar.systems.settings import REQUEST_KEYS
from sidecar.wording import suggest

# An override of one of these also removes the keys that it stands in for.
ALTERNATIVES = {"cluster.url": "cloud_id", "logs.files": "indices", "logs.indices": "files"}
SECRET_KEYS = ("api_key", "bearer_token", "password", "token", "username")


def read_table(path: Path) -> Json:
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None


def overridden(table: Mapping[str, Any], overrides: Mapping[str, Any]) -> Json:
    """The table with other values for some keys, such as "depth" or "gate.margin".

    None leaves a key as it is, and UNSET removes it.
    """
    given = {name: value for name, value in overrides.items() if value is not None}
    removed = {
        f"{name.partition('.')[0]}.{ALTERNATIVES[name]}": UNSET for name in given.keys() & ALTERNATIVES
    }
    changed = dict(table)
    for name, value in (removed | given).items():
        outer, dot, key = name.partition(".")
        if dot:
            inner = changed.get(outer, {}) | {key: value}
            value = {key: item for key, item in inner.items() if item is not UNSET}
        changed[outer] = value
    return changed


def parse_settings(given: Mapping[str, Any], folder: Path) -> Settings:
    """Settings from the tables of a file. A path in text is taken from `folder`, and a Path as it is."""
    table = {"history": ".sidecar", **given}
    if isinstance(table.get("judgments"), str | Path):
        table["judgments"] = [table["judgments"]]
    if isinstance(systems := table.get("systems"), dict):
        table["systems"] = {name: _inherit(systems, [name]) for name in systems}

    def resolve(kind: type, value: Any) -> Path:
        if isinstance(value, Path):
            return value
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        return folder / os.path.expanduser(value)  # noqa: PTH111 (Path raises for an unknown ~user)

    try:
        return msgspec.convert(table, Settings, dec_hook=resolve)
    except msgspec.ValidationError as error:
        # The library's message names neither the system nor the nearest key.
        for where, kind, part in _tables(inspect.type_info(Settings), table, ""):
            known = [field.encode_name for field in kind.fields]
            if unknown := sorted(part.keys() - known):
                raise _unknown_key(where + unknown[0], known) from None
            try:
                msgspec.convert(part, kind.cls, dec_hook=resolve)
            except msgspec.ValidationError as fault:
                problem, _, key = str(fault).replace(" | null", "").partition(" - at `$.")
                raise SettingsError(f"{(where + key).rstrip('.`')}: {problem}".lstrip(": ")) from None
        raise SettingsError(str(error)) from None


def _inherit(systems: Json, chain: list[str]) -> Any:
    """Tables are replaced whole, `params` aside, so credentials never pass to another address."""
    own = systems[chain[-1]]
    if not isinstance(own, dict):
        raise SettingsError(f"systems.{chain[-1]} must be a table, such as {{ index = ..., fields = [...] }}")
    if "extends" not in own:
        return own
    own = dict(own)
    parent = str(own.pop("extends"))
    if parent in chain:
        raise SettingsError(f"systems extend each other in a circle: {' -> '.join([*chain, parent])}")
    if parent not in systems:
        raise SettingsError(f"systems.{chain[-1]} extends the unknown {parent!r}; {suggest(parent, systems)}")
    inherited = _inherit(systems, [*chain, parent])
    if own.keys() & set(REQUEST_KEYS):
        replaced = REQUEST_KEYS if "fields" in own else (*REQUEST_KEYS, "tie_breaker")
        inherited = {key: value for key, value in inherited.items() if key not in replaced}
    if isinstance(own.get("params"), dict) and isinstance(inherited.get("params"), dict):
        own["params"] = inherited["params"] | own["params"]
    return inherited | own


def _tables(kind: inspect.Type, value: Any, where: str) -> Iterator[tuple[str, inspect.StructType, Json]]:
    """Each table with its place and its type, the innermost first."""
    if isinstance(kind, inspect.UnionType):
        for option in kind.types:
            yield from _tables(option, value, where)
    elif isinstance(kind, inspect.CollectionType) and isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _tables(kind.item_type, item, f"{where[:-1]}[{number}].")
    elif isinstance(kind, inspect.DictType) and isinstance(value, dict):
        for name, item in value.items():
            yield from _tables(kind.value_type, item, f"{where}{name}.")
    elif isinstance(kind, inspect.StructType) and isinstance(value, dict):
        for field in kind.fields:
            yield from _tables(field.type, value.get(field.encode_name), f"{where}{field.encode_name}.")
        yield where, kind, value


def _unknown_key(place: str, known: list[str]) -> SettingsError:
    key = place.rpartition(".")[2]
    if key in SECRET_KEYS and "cluster" in place:
        return SettingsError(f"unknown key {place}: secrets come from the environment, as in SIDECAR_API_KEY")
    if place == "gate.cautious":
        return SettingsError("gate.cautious is no longer a setting, since every gate is cautious: remove it")
    if "query_param" in known:
        known = [*known, "extends"]
    return SettingsError(f"unknown key {place}; {suggest(key, known)}")
