"""What stands in the place of a report when its command failed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from sidecar.model import Json
from sidecar.reports.blocks import JSON_FORMAT, Block, Line, Report
from sidecar.reports.origin import Origin, current_commit
from sidecar.reports.text import junit


@dataclass(frozen=True)
class FailureReport(Report):
    command: str
    cause: str
    time: datetime

    @property
    def headline(self) -> str:
        return f"sidecar {self.command} could not run, so there is no result."

    def blocks(self) -> Iterator[Block]:
        yield Line(f"Failed: {self.headline}", "bad")
        yield Line(f"{Origin(self.time).date}: {self.cause}")

    def json(self) -> Json:
        return {"format": JSON_FORMAT, "verdict": "failed", "error": self.cause, "time": self.time}

    def csv(self) -> str:
        import polars as pl

        from sidecar.formats.tables.delimited import to_csv

        return to_csv(pl.DataFrame({"error": [self.cause], "time": [self.time.isoformat()]}))

    def junit(self) -> str:
        return junit.draw_error(self.headline, self.cause)

    def html(self) -> str:
        from sidecar.reports.html.page import ReportPage

        origin = Origin(self.time, current_commit(Path()))
        return ReportPage(
            self.command.capitalize(), self.headline, [self.cause], origin, outcome="failed"
        ).draw()
