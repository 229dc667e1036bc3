"""Choices that change what a metric means."""

from msgspec import Struct


class Conventions(Struct, frozen=True):
    relevant_from: float | None = None
    collection_size: int | None = None
    preset: str = "trec_eval"
