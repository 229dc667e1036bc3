"""How to read users' files, where that cannot be recognised."""

from msgspec import Struct


class FileOptions(Struct, frozen=True, forbid_unknown_fields=True):
    encoding: str | None = None
