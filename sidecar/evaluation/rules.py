"""What the gate demands: the [gate] table of the settings."""

from msgspec import Struct


class GateRules(Struct, frozen=True, forbid_unknown_fields=True):
    metric: str = "nDCG@10"
    margin: float = 0.01
