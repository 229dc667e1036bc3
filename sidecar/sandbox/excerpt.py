"""The beginning of a report, where the whole would crowd out what comes after it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sidecar.reports.blocks import Block, Line, Report, Table


@dataclass(frozen=True)
class Excerpt(Report):
    report: Report
    tables: int

    def blocks(self) -> Iterator[Block]:
        seen = 0
        for block in self.report.blocks():
            if isinstance(block, Table):
                seen += 1
            if seen > self.tables:
                yield Line("(The command itself shows more.)", "quiet")
                return
            yield block

    def json(self) -> object:
        return self.report.json()
