"""The tune table of a system."""

from msgspec import Struct


class Tuning(Struct, frozen=True, forbid_unknown_fields=True):
    pass
