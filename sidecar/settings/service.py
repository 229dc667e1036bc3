"""The [service] table."""

from msgspec import Struct


class ServiceSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
