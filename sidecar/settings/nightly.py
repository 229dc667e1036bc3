"""The [nightly] table."""

from msgspec import Struct


class NightlySettings(Struct, frozen=True, forbid_unknown_fields=True):
    pass
