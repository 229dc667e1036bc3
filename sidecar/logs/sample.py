"""Drawing a query set from a log."""

import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path

from sidecar.errors import InputError
from sidecar.formats.io.guard import check_writable, guarded, release
from sidecar.formats.queries import read_queries
from sidecar.logs.sampling import BANDS, draw, frequencies
from sidecar.logs.sessions.log import Log
from sidecar.model import Query

logger = logging.getLogger(__name__)


def sample_queries(log: Log, size: int, seed: int = 0) -> tuple[Query, ...]:
    known = frequencies(log)
    queries = draw(known, size, seed)
    drawn, totals = Counter(query.tags[0] for query in queries), Counter(known["band"].to_list())
    bands = ", ".join(f"{drawn[band]:,} of {totals[band]:,} {band}" for band in BANDS)
    logger.info(f"drew {bands} queries, to stand for {known['frequency'].sum():,} searches")
    return queries


def check_output(output: Path, queries_file: Path | None) -> None:
    """A new sample may take the place of the settings' queries only if those are an earlier sample."""
    if queries_file and output.resolve() == queries_file.resolve() and _is_sample(output):
        release(output)
    check_writable(output)


def _is_sample(path: Path) -> bool:
    with guarded(), suppress(InputError):
        return all(len(query.tags) == 1 and query.tags[0] in BANDS for query in read_queries(path))
    return False
