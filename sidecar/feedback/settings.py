"""The feedback table of a system."""

from msgspec import Struct


class Feedback(Struct, frozen=True, forbid_unknown_fields=True):
    source: str = "top"
    fields: tuple[str, ...] = ()
