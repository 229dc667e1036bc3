"""The [logs] table."""

from msgspec import Struct


class LogSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
